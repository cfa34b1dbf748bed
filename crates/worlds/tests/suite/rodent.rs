use retrim_worlds::rodent::{Action, Rodent, Settings, World};

fn world(change: fn(&mut Settings)) -> World {
    let mut settings = Settings::default();
    change(&mut settings);
    World::new(settings).unwrap()
}

fn turn_until(rodent: &mut Rodent, sees_pack: bool) {
    for _ in 0..36 {
        if rodent.sees_pack() == sees_pack {
            return;
        }
        rodent.act(Action::Search);
    }
    panic!("a whole turn changed nothing");
}

#[test]
fn a_used_pack_comes_back_after_100_seconds_and_ends_the_wait() {
    let world = world(|settings| (settings.habitats[0].packs, settings.wait_time) = (vec![(1.0, 1.0)], 30.0));
    let mut rodent = Rodent::new(&world, 1);
    turn_until(&mut rodent, true);
    rodent.act(Action::Capture);
    let (charged_at, (x, y)) = (rodent.clock(), rodent.position());
    assert!(((x - 1.0).hypot(y - 1.0) - 0.15).abs() < 1e-5 && rodent.level() == 1.0);
    while !rodent.sees_pack() {
        rodent.act(Action::Wait);
    }
    assert!((rodent.clock() - charged_at - 100.0).abs() < 1e-3);
    assert!((rodent.last_result().1 - 10.0).abs() < 1e-3);
}

#[test]
fn a_blind_capture_stays_put_or_drives_as_far_as_the_margin() {
    let staying = world(|settings| settings.habitats[0].packs.clear());
    let driving = world(|settings| (settings.habitats[0].packs, settings.blind_drives) = (Vec::new(), true));
    let [stayed, (x, y)] = [&staying, &driving].map(|world| {
        let mut rodent = Rodent::new(world, 2);
        (0..2000).for_each(|_| assert!(rodent.act(Action::Capture)));
        rodent.position()
    });
    assert_eq!(stayed, Rodent::new(&staying, 2).position());
    assert!([0.15, 2.35].contains(&x) && [0.15, 3.35].contains(&y), "{x} {y}");
}

#[test]
fn scattered_packs_leave_their_places() {
    let docks_at_its_place = |world: &World| {
        let mut rodent = Rodent::new(world, 3);
        turn_until(&mut rodent, true);
        rodent.act(Action::Capture);
        let (x, y) = rodent.position();
        world.settings().habitats[0]
            .packs
            .iter()
            .any(|pack| ((pack.0 - x).hypot(pack.1 - y) - 0.15).abs() < 1e-4)
    };
    assert!(docks_at_its_place(&world(|_| ())));
    assert!(!docks_at_its_place(&world(|settings| settings.scatters_packs = true)));
}

#[test]
fn settings_that_could_hang_a_life_are_refused() {
    let refusal = |settings| World::new(settings).unwrap_err().to_string();
    assert!(refusal(Settings { search_time: 0.0, ..Settings::default() }).contains("0.1 s or more"));
    assert!(refusal(Settings { phases: 1000, ..Settings::default() }).contains("500,000 s"));
    assert!(refusal(Settings { capacity: f32::NAN, ..Settings::default() }).contains("above 0"));
}
