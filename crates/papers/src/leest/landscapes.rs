//! Section VII-B: the reward along each parameter.

use retrim_math::derive_seed;
use retrim_report::{Axis, Plot, Series, Table};
use retrim_worlds::delfly::PARAMETERS;

use super::peaks::count_peaks;
use super::rooms::{Policy, Room, listed, sweep};
use crate::reproduction::Section;
use crate::statistics::{index_of_largest, mean, percent};
use crate::{Error, Options};

/// The reward along one parameter, with the others held at a policy.
struct Landscape {
    rewards: Vec<f64>,
    at_the_policy: f64,
}

impl Landscape {
    fn highest(&self) -> f64 {
        self.rewards.iter().copied().fold(self.at_the_policy, f64::max)
    }

    /// The percentage of the range that gives at least 80% of the highest reward.
    fn width(&self) -> f64 {
        percent(&self.rewards, |&reward| reward >= 0.8 * self.highest())
    }
}

/// `tuned` holds the baseline with the first policy, and environments 1 to 3 with their final ones.
pub(super) fn section(options: Options, tuned: &[(&Room, Policy)]) -> Result<Section, Error> {
    let (points, flights, seed) =
        (options.count(81, 11), options.count(500, 16), derive_seed(options.seed, 1));
    let along = |parameter: usize, &(room, policy): &(&Room, Policy)| -> Result<Landscape, Error> {
        let changed = sweep(parameter, points).into_iter().map(|value| {
            let mut changed = policy;
            changed[parameter] = value;
            changed
        });
        let measured = room.measure(changed.chain([policy]).map(|policy| (policy, seed)), flights)?;
        let rewards = measured[..points].iter().map(|performance| performance.reward).collect();
        Ok(Landscape { rewards, at_the_policy: measured[points].reward })
    };
    let by_parameter = (0..5).map(|parameter| tuned.iter().map(|tuned| along(parameter, tuned)).collect());
    let landscapes: Vec<Vec<Landscape>> = by_parameter.collect::<Result<_, _>>()?;

    let mut section = Section::default();
    let plot = |parameter: usize| {
        let series = tuned.iter().zip(&landscapes[parameter]).flat_map(|((room, policy), landscape)| {
            [
                Series::line(
                    &room.name,
                    sweep(parameter, points).into_iter().zip(landscape.rewards.iter().copied()),
                ),
                Series::points(&room.name, [(policy[parameter], landscape.at_the_policy)]),
            ]
        });
        Plot::new(
            format!("θ{}", parameter + 1),
            Axis::new(PARAMETERS[parameter]),
            Axis::new("Mean reward").range(0.0, 5.0),
        )
        .size(500, 160)
        .with_all(series)
    };
    let caption = format!(
        "In Figure 8, each point is {flights} flights. The other parameters stay at our median final policies, which are marked. The ranges are our choice. \
         The noise of the thesis's 100 flights would make false peaks, and flatter the highest point."
    );
    section.figure("figure-8-landscapes", &caption, (0..5).map(plot));
    let columns = ["Parameter"].into_iter().chain(tuned.iter().map(|(room, _)| room.name.as_str()));
    let mut table = Table::new("The percentage of each range that gives 80% of the highest reward", columns);
    for (number, row) in (1..).zip(&landscapes) {
        table.row(
            [format!("θ{number}")]
                .into_iter()
                .chain(row.iter().map(|landscape| format!("{:.0}", landscape.width()))),
        );
    }
    section.table("peak-widths", table);

    let single =
        landscapes.iter().flatten().filter(|landscape| count_peaks(&landscape.rewards, points) == 1).count();
    section.claim(
        "Each parameter's landscape has one peak.",
        "In at least 18 of the 20 curves (five parameters in four environments), no second peak rises by a reward of 1 or more from the valley beside it.",
        format!("{single} of the 20 have a single peak."),
        single >= 18,
    );
    let widths: Vec<f64> = landscapes.iter().map(|row| mean(row.iter().map(Landscape::width))).collect();
    section.claim(
        "θ1 and θ2 have the narrowest peaks.",
        "A peak's width is the share of the parameter's range that gives 80% of the highest reward. On average over the environments, θ1 and θ2 have the two smallest.",
        format!("The widths of θ1 to θ5 are {}.", listed(widths.iter().copied(), 0, "%")),
        widths[2..].iter().all(|&width| width > widths[0].max(widths[1])),
    );
    let shortfalls: Vec<f64> = (0..tuned.len())
        .flat_map(|index| (0..5).map(move |parameter| (index, parameter)))
        .filter(|&(index, parameter)| tuned[index].0.directions[parameter] != 0)
        .map(|(index, parameter)| &landscapes[parameter][index])
        .map(|landscape| landscape.highest() - landscape.at_the_policy)
        .collect();
    section.claim(
        "DIPS ends on the peak of each parameter that it tunes.",
        "From the final policy, no change of a single tuned parameter raises the reward by more than 0.5.",
        format!("Of the {} tuned parameters in the three environments, {} can gain more. The largest gain is {:.2}.", shortfalls.len(), shortfalls.iter().filter(|&&shortfall| shortfall > 0.5).count(), shortfalls[index_of_largest(&shortfalls)]),
        shortfalls.iter().all(|&shortfall| shortfall <= 0.5),
    );
    Ok(section)
}
