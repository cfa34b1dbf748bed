//! An identified loop or cascade, and its predictions.

use retrim_math::{Lanes, Random};

use crate::description::{PlantDescription, describe_plant};
use crate::experiment::{Experiment, Grid, Scales, average_groups, estimate_noise};
use crate::fit::{Hypothesis, Run, Workspace, fit_line, gather_latents};
use crate::frequency::{BodePoint, Margins, compute_bode, compute_margins};
use crate::identification::Search;
use crate::prior::{Latent, LatentBlock, LoopBlock};
use crate::simulation::{Excitation, LoopInput, decode_loops, simulate};
use crate::{Block, Gains, LANES};

/// A sample may span this many radians of a response, and still resolve it.
const RESOLVING_ANGLE: f64 = 0.2;

/// An ensemble of [`LANES`] controllers and plants that explain some experiments. The first is the most probable.
pub struct Model {
    /// By loop, outermost first.
    scales: Vec<Scales>,
    ensembles: Vec<Vec<Hypothesis>>,
    /// The angular frequency of the fastest response.
    fastest_frequency: f64,
    /// The factor and the offset from the innermost normalised command to the logged one.
    command_line: [Block; 2],
    /// The conditions in which margins are computed.
    nominal: Scenario,
    /// By loop and then by experiment, the RMS of the first member's error in the feedback, beyond the noise, as a
    /// share of the RMS tracking error.
    pub misfits: Vec<Vec<f64>>,
}

/// A setpoint and initial conditions, under which any gains can be simulated.
#[derive(Clone)]
pub struct Scenario {
    grid: Grid,
    setpoint: Vec<f32>,
    noise: Vec<f32>,
    /// By loop, with the first normalised feedback.
    loops: Vec<(LatentBlock, Block)>,
}

/// A simulated run.
pub struct Response {
    /// The time of the first sample, from the experiment's first.
    pub first_time: f64,
    /// The time between samples.
    pub period: f64,
    /// The recorded samples that each one stands for.
    pub group_size: usize,
    /// By loop, the feedback and the command.
    signals: Vec<[ScaledSignal; 2]>,
}

struct ScaledSignal {
    values: Vec<Block>,
    factor: [f64; LANES],
    offset: [f64; LANES],
}

/// The signals of a loop that a [`Response`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// The controlled signal.
    Feedback,
    /// The controller's output as it is logged, which in an outer loop is the inner one's setpoint.
    Command,
}

impl Response {
    /// The samples of one member of the ensemble, in the recording's unit.
    pub fn get_samples(
        &self,
        loop_index: usize,
        signal: Signal,
        member: usize,
    ) -> impl ExactSizeIterator<Item = f64> {
        let ScaledSignal { values, factor, offset } = &self.signals[loop_index][signal as usize];
        values.iter().map(move |value| f64::from(value.0[member]) * factor[member] + offset[member])
    }

    /// A recorded signal of the experiment, at the response's samples.
    pub fn resample(&self, recorded: &[f64]) -> Vec<f64> {
        average_groups(recorded, self.group_size)
    }
}

fn compute_misfit(
    experiment: &Experiment,
    index: usize,
    run: &Run,
    scales: &Scales,
    residuals: &[Block],
) -> f64 {
    let (feedback, group_size) = (&experiment.loops[index].feedback, run.grid.decimation * run.bin_size);
    let errors: Vec<f64> =
        experiment.get_setpoint(index).iter().zip(feedback).map(|(r, y)| (r - y) / scales.output).collect();
    let error_power = average_groups(&errors, group_size).iter().map(|error| error * error).sum::<f64>();
    let noise_power =
        (estimate_noise(feedback) / scales.output).powi(2) * residuals.len() as f64 / group_size as f64;
    let residual_power = residuals.iter().map(|residual| f64::from(residual.0[0]).powi(2)).sum::<f64>();
    // An error that is mostly noise leaves nothing to explain, and so counts as unexplained.
    ((residual_power - 0.9 * noise_power).max(0.1 * residual_power) / (error_power - noise_power).max(1e-12))
        .sqrt()
        .min(9.0)
}

impl Model {
    /// Fits the loops from the innermost out. `None` unless the experiments have the same loops, and signals of
    /// [`MIN_SAMPLES`](crate::MIN_SAMPLES) finite samples or more.
    pub fn identify(experiments: &[Experiment], seed: u64) -> Option<Self> {
        let first = experiments.first()?;
        if !experiments.iter().all(|run| run.is_valid() && run.loops.len() == first.loops.len()) {
            return None;
        }
        let scales: Vec<Scales> =
            (0..first.loops.len()).map(|index| Scales::new(experiments, index)).collect();
        let frequencies =
            experiments.iter().map(|run| run.estimate_frequency(run.loops.len() - 1) / run.period);
        let fastest_frequency = frequencies.fold(0.0, f64::max);
        let is_quiet = experiments.iter().all(Experiment::is_quiet);
        let (mut ensembles, mut misfits) = (Vec::<Vec<Hypothesis>>::new(), Vec::new());
        for index in (0..scales.len()).rev() {
            let build_run = |run| Run::new(run, index, &scales[index..], Grid::new(run, fastest_frequency));
            let runs: Vec<Run> = experiments.iter().map(build_run).collect();
            let gains = experiments.iter().map(|run| run.loops[index].gains).collect();
            let search =
                Search { scales: &scales[index..], inner: &ensembles, runs: &runs, gains, is_quiet, seed };
            let (ensemble, objective) = (search.sample_ensemble(), search.build_objective(0, 0.0));
            let mut workspace = Workspace::default();
            let measure_misfit = |(number, run): (usize, &Run)| {
                let latents = gather_latents(|_| (&ensemble[0], Some(number)));
                let residuals = objective.compute_residuals((number, run), &latents, &mut workspace, 0);
                compute_misfit(&experiments[number], index, run, &scales[index], &residuals[0])
            };
            misfits.insert(0, runs.iter().enumerate().map(measure_misfit).collect());
            ensembles.insert(0, ensemble);
        }
        let nominal = Scenario {
            grid: Grid::new(first, fastest_frequency),
            setpoint: Vec::new(),
            noise: Vec::new(),
            loops: Vec::new(),
        };
        let mut model = Self {
            scales,
            ensembles,
            fastest_frequency,
            command_line: [Block::ONE, Block::ZERO],
            nominal,
            misfits,
        };
        model.nominal = model.build_scenario(first, &[(first, Some(0))]);
        model.fit_command_line(experiments);
        Some(model)
    }

    fn fit_command_line(&mut self, experiments: &[Experiment]) {
        let (mut simulated, mut recorded) = (Vec::new(), Vec::new());
        for (index, run) in experiments.iter().enumerate() {
            let Some(command) = run.loops.last().and_then(|record| record.command.as_ref()) else { continue };
            let gains: Vec<Gains> = run.loops.iter().map(|record| record.gains).collect();
            let mut response = self.simulate(&self.build_scenario(run, &[(run, Some(index))]), &gains, 100);
            recorded.extend(response.resample(command).iter().map(|&value| value.clamp(-1e15, 1e15) as f32));
            simulated.extend(response.signals.pop().into_iter().flat_map(|[_, command]| command.values));
        }
        if !recorded.is_empty() {
            self.command_line = fit_line(&simulated, &recorded);
        }
    }

    /// The setpoint of `experiment`, with the initial conditions of `starts` dealt out to the members. Each start has
    /// its index among the identified experiments, if it is one of them.
    pub fn build_scenario(
        &self,
        experiment: &Experiment,
        starts: &[(&Experiment, Option<usize>)],
    ) -> Scenario {
        let (grid, mut random) = (Grid::new(experiment, self.fastest_frequency), Random::new(0));
        let noise: Vec<f32> =
            (0..experiment.setpoint.len() / grid.decimation).map(|_| random.normal() as f32).collect();
        let get_start =
            |member: usize| starts.get(member % starts.len().max(1)).copied().unwrap_or((experiment, None));
        let build_loop = |(index, (scales, ensemble)): (usize, (&Scales, &Vec<Hypothesis>))| {
            let first_output =
                std::array::from_fn(|member| scales.normalize(get_start(member).0.loops[index].feedback[0]));
            (gather_latents(|member| (&ensemble[member], get_start(member).1)), Lanes(first_output))
        };
        Scenario {
            setpoint: grid.resample_setpoint(&experiment.setpoint, &self.scales[0]),
            noise: grid.interpolate(&noise, f32::MAX),
            loops: self.scales.iter().zip(&self.ensembles).enumerate().map(build_loop).collect(),
            grid,
        }
    }

    /// The setpoint of `experiment`, with no disturbance and no noise.
    pub fn build_step_scenario(&self, experiment: &Experiment) -> Scenario {
        let mut scenario = self.build_scenario(experiment, &[]);
        for (latents, _) in &mut scenario.loops {
            for latent in [Latent::FirstLoad, Latent::SecondLoad, Latent::WaveCosine, Latent::WaveSine] {
                latents.values[latent as usize] = Block::ZERO;
            }
            for latent in [Latent::IntegratorSettled, Latent::ActuatorSettled] {
                latents.values[latent as usize] = 3.0.into();
            }
        }
        Scenario { noise: Vec::new(), ..scenario }
    }

    fn list_inputs<'a>(&'a self, scenario: &'a Scenario, gains: &'a [Gains]) -> Vec<LoopInput<'a>> {
        let loops = self.scales.iter().zip(&scenario.loops).zip(gains);
        loops
            .map(|((scales, (latents, first_output)), gains)| LoopInput {
                scales,
                latents,
                gains,
                first_output: *first_output,
            })
            .collect()
    }

    /// The samples that resolve the fastest response so far, over a whole scenario.
    pub fn count_resolving_samples(&self, scenario: &Scenario) -> usize {
        (scenario.setpoint.len() as f64 * scenario.grid.step * self.fastest_frequency / RESOLVING_ANGLE)
            as usize
    }

    /// Simulates every member with the gains of each loop. Samples are averaged down to about `sample_count`.
    pub fn simulate(&self, scenario: &Scenario, gains: &[Gains], sample_count: usize) -> Response {
        let Scenario { grid, setpoint, noise, .. } = scenario;
        let (bin_size, mut signals) =
            ((setpoint.len() / grid.substeps / sample_count.max(1)).max(1), Vec::new());
        simulate(
            &self.list_inputs(scenario, gains),
            Excitation { grid: *grid, setpoint, noise, bin_size },
            &mut signals,
        );
        let scale_as = |values, scales: &Scales| ScaledSignal {
            values,
            factor: [scales.output; LANES],
            offset: [scales.origin; LANES],
        };
        let [factor, offset] = self.command_line.map(|block| block.0.map(f64::from));
        let signals = signals.into_iter().enumerate().map(|(index, signals)| {
            let command = match self.scales.get(index + 1) {
                Some(inner) => scale_as(signals.command, inner),
                None => ScaledSignal { values: signals.command, factor, offset },
            };
            [scale_as(signals.feedback, &self.scales[index]), command]
        });
        let (group_size, period) =
            (grid.decimation * bin_size, grid.step * (grid.substeps * bin_size) as f64);
        Response {
            first_time: 0.5 * period * (1.0 - 1.0 / group_size as f64),
            period,
            group_size,
            signals: signals.collect(),
        }
    }

    fn decode(&self, gains: &[Gains]) -> Vec<LoopBlock> {
        decode_loops(&self.list_inputs(&self.nominal, gains))
    }

    /// The margins of each loop.
    pub fn compute_margins(&self, gains: &[Gains]) -> Vec<Margins> {
        let loops = self.decode(gains);
        (0..loops.len()).map(|index| compute_margins(&loops, index, self.nominal.grid.step as f32)).collect()
    }

    /// The open-loop frequency response of one loop.
    pub fn compute_bode(&self, gains: &[Gains], loop_index: usize) -> Vec<BodePoint> {
        compute_bode(&self.decode(gains), loop_index, self.nominal.grid.step as f32)
    }

    /// What was identified of one loop. `gains` are any that ran.
    pub fn describe_plant(&self, gains: &[Gains], loop_index: usize) -> PlantDescription {
        let is_innermost = loop_index + 1 == self.scales.len();
        let hold = if is_innermost { 0.5 * self.nominal.grid.step } else { 0.0 };
        describe_plant(&self.decode(gains)[loop_index], hold)
    }
}

#[cfg(test)]
mod tests {
    use retrim_math::Width;

    use super::*;
    use crate::LoopRecord;

    /// An integrator with a dead time of 5.5 samples, counting the hold, under P control.
    fn run_integrator(p: f64) -> Experiment {
        let mut feedback = vec![0.0; 120];
        for index in 5..feedback.len() - 1 {
            feedback[index + 1] = feedback[index] + 0.01 * p * (1.0 - feedback[index - 5]);
        }
        let record = LoopRecord { gains: Gains { p, ..Gains::default() }, feedback, command: None };
        Experiment { period: 0.01, has_seconds: true, setpoint: vec![1.0; 120], loops: vec![record] }
    }

    fn identify_margins(width: Width, thread_count: usize) -> Margins {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(thread_count).start_handler(move |_| width.hold());
        pool.build().unwrap().install(|| {
            let model = Model::identify(&[run_integrator(5.0), run_integrator(18.0)], 0).unwrap();
            model.compute_margins(&[Gains { p: 10.0, ..Gains::default() }])[0]
        })
    }

    #[test]
    fn margins_match_the_formulas_at_any_width_and_thread_count() {
        let margins = identify_margins(Width::widest(), 1);
        // The phase reaches -180 degrees at a frequency of pi / (2 delay), and the gain is 1 at a frequency of p.
        let (gain, phase) = (std::f32::consts::FRAC_PI_2 / 0.055 / 10.0, 90.0 - 0.55_f32.to_degrees());
        assert!(
            (margins.gain[0] / gain - 1.0).abs() < 0.05 && (margins.phase[0] - phase).abs() < 2.0,
            "{margins:?}"
        );
        for width in Width::all() {
            assert_eq!(identify_margins(width, 2).gain, margins.gain);
        }
    }

    #[test]
    fn degenerate_experiments_give_finite_predictions() {
        for (p, size) in [(0.0, 1.0), (5.0, 0.0), (1e12, 1e-20), (-3.0, 1e25)] {
            let mut experiment = run_integrator(5.0);
            experiment.loops[0].gains.p = p;
            experiment.loops[0]
                .feedback
                .iter_mut()
                .chain(&mut experiment.setpoint)
                .for_each(|value| *value *= size);
            let model = Model::identify(std::slice::from_ref(&experiment), 0).unwrap();
            let response =
                model.simulate(&model.build_scenario(&experiment, &[]), &[experiment.loops[0].gains], 50);
            assert!(
                (0..LANES)
                    .all(|member| response.get_samples(0, Signal::Feedback, member).all(f64::is_finite)),
                "{p} {size}"
            );
        }
    }
}
