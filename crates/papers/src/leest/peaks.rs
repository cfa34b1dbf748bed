//! Counting the peaks of a noisy landscape.

/// A peak counts if every way to a higher one first loses this much reward. The noise of 100 flights is about 0.2.
pub(super) const PROMINENCE: f64 = 1.0;

/// The peaks of a grid, given row by row, by flooding it from the top. The highest always counts.
pub(super) fn count_peaks(values: &[f64], columns: usize) -> usize {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    // For each cell above the water, the summit of its island.
    let mut summits: Vec<Option<usize>> = vec![None; values.len()];
    let mut peaks = 1;
    for cell in order {
        let touches = |other: usize| {
            (other / columns).abs_diff(cell / columns) <= 1 && (other % columns).abs_diff(cell % columns) <= 1
        };
        let near = cell.saturating_sub(columns + 1)..(cell + columns + 2).min(values.len());
        let mut joined: Vec<usize> =
            near.filter(|&other| touches(other)).filter_map(|other| summits[other]).collect();
        joined.sort_by(|&a, &b| values[b].total_cmp(&values[a]).then(a.cmp(&b)));
        joined.dedup();
        let highest = joined.first().copied().unwrap_or(cell);
        for &lower in joined.iter().skip(1) {
            peaks += usize::from(values[lower] - values[cell] >= PROMINENCE);
            summits
                .iter_mut()
                .filter(|summit| **summit == Some(lower))
                .for_each(|summit| *summit = Some(highest));
        }
        summits[cell] = Some(highest);
    }
    peaks
}

#[cfg(test)]
mod tests {
    use super::count_peaks;

    #[test]
    fn ripples_and_diagonal_ridges_are_one_peak_and_a_deep_valley_makes_two() {
        assert_eq!(count_peaks(&[0.0, 3.0, 2.5, 4.0, 0.0, 0.4, 0.0], 7), 1);
        assert_eq!(count_peaks(&[0.0, 3.0, 1.5, 4.0, 0.0, 1.2, 0.0], 7), 3);
        assert_eq!(count_peaks(&[4.0, 0.0, 0.0, 0.0, 3.5, 0.0, 0.0, 0.0, 4.0], 3), 1);
        assert_eq!(count_peaks(&[0.0, 0.0, 4.0, 3.0, 0.0, 0.0, 0.0, 0.0, 0.0], 3), 2);
    }
}
