//! CMA-ES on a function that needs the covariance learned.

use retrim_math::Random;
use retrim_tune::cmaes::Cmaes;

#[test]
fn solves_an_ill_conditioned_rotated_bowl() {
    let cost =
        |x: &[f64]| 1e4 * (x[0] + x[1] - 1.0).powi(2) + (x[0] - x[1]).powi(2) + 1e2 * (x[2] - 0.3).powi(2);
    let (mut search, mut random) = (Cmaes::new(vec![0.8, 0.1, 0.6], Default::default()), Random::new(1));
    for _ in 0..100 {
        let points = (0..search.population()).map(|_| search.sample(&mut random));
        let generation: Vec<_> = points.map(|point| (point.clone(), -cost(&point))).collect();
        search.update(&generation);
    }
    assert!(cost(search.mean()) < 1e-10, "{}", cost(search.mean()));
}
