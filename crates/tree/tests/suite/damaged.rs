//! Seeded damage to valid trees and scripts. `fuzz/` does the same with coverage as its guide.

use retrim_math::Random;

use crate::exercise;

/// The text with a few of its pieces dropped, or replaced by others.
fn damaged(text: &str, is_border: fn(char) -> bool, random: &mut Random) -> String {
    let strangers =
        ["", "é", "&", "\"", "-1", "0", "1e308", "9223372036854775807", "{=}", "{@}", "\0", "&#0;"];
    let mut pieces: Vec<&str> = text.split_inclusive(is_border).flat_map(split_last).collect();
    for _ in 0..=random.below(2) {
        let (place, pool) =
            (random.below(pieces.len()), if random.chance(0.5) { &pieces } else { &strangers[..] });
        pieces[place] = pool[random.below(pool.len())];
    }
    pieces.concat()
}

fn split_last(piece: &str) -> [&str; 2] {
    piece.split_at(piece.len() - 1).into()
}

#[test]
fn damaged_trees_load_or_are_refused_and_run_alike_with_and_without_shortcuts() {
    let (xml, mut random) = (include_str!("every_node.xml"), Random::new(1));
    assert!(exercise::tree(xml));
    assert!((0..xml.len() - 1).all(|end| !exercise::tree(&xml[..end])));
    let loaded = (0..6000).filter(|_| exercise::tree(&damaged(xml, |c| "\"<>".contains(c), &mut random)));
    assert!(loaded.count() > 100);
}

#[test]
fn damaged_scripts_load_or_are_refused() {
    let code =
        "i += 0x1F & ~ i | 3 ; r = ( r - 1e-3 ) / i ; s := s .. i + 'x' ; b = ! b && 1 < i <= 4 ? b : r > 2";
    let mut random = Random::new(1);
    assert!((0..6000).filter(|_| exercise::code(&damaged(code, |c| c == ' ', &mut random))).count() > 300);
}
