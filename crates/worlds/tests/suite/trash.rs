use retrim_math::Random;
use retrim_worlds::trash::{Cell, Collector, Grid, Move, REFERENCE, SETTINGS, Test};

#[test]
fn the_reference_tree_scores_what_the_map_was_made_for() {
    let mut collector = Collector::new(*REFERENCE);
    let mean = (0..2000).map(|seed| collector.score(seed)).sum::<f64>() / 2000.0;
    assert!((mean - 266.0).abs() < 6.0, "{mean}");
}

#[test]
fn a_step_pays_for_the_cell_ahead_and_trash_is_replaced() {
    let (mut grid, mut random, mut collected) = (Grid::new(1), Random::new(2), 0);
    for _ in 0..5000 {
        if random.chance(0.3) {
            assert_eq!(grid.step(Move::Left), -1.0);
        }
        let (ahead, before) = (grid.sense()[4], grid.position());
        let expected = match ahead {
            Cell::Trash => 20.0,
            Cell::Wall => -10.0,
            Cell::Empty => 0.0,
        };
        assert_eq!((grid.step(Move::Forward), grid.position() == before), (expected, ahead == Cell::Wall));
        assert_eq!(grid.find(Cell::Trash).count(), 13);
        collected += usize::from(ahead == Cell::Trash);
    }
    assert!(collected > 10);
}

#[test]
fn any_patched_tree_decides_as_its_branches_say() {
    let mut random = Random::new(1);
    for _ in 0..3000 {
        let numbers: [usize; 11] = std::array::from_fn(|_| random.below(SETTINGS));
        let readings = [(); 8].map(|()| [Cell::Trash, Cell::Wall, Cell::Empty][random.below(3)]);
        let holds =
            |condition: usize| readings[numbers[condition] / 3] as usize <= 1 + numbers[condition] % 3;
        let moves = [[Move::Forward; 4].as_slice(), &[Move::Right; 3], &[Move::Left; 4]].concat();
        let first = (0..11).find(|&condition| holds(condition));
        let decision = Collector::new(numbers.map(Test::numbered)).decide(&readings);
        assert_eq!(decision.action, first.map_or(Move::Forward, |condition| moves[condition]));
        assert_eq!(decision.activated, first);
    }
}
