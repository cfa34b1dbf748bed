//! Small networks with one hidden layer and direct connections.
//!
//! With x the inputs after a constant 1, hidden unit h gives z_h = σ(D_h·x), and output j is E_j·x + Σ_h F_jh z_h.

use serde::{Deserialize, Serialize};

use crate::error::{Error, require};
use retrim_math::Lanes;

/// Learning keeps every weight within plus or minus this.
pub(crate) const WEIGHT_LIMIT: f32 = 100.0;

/// The weights of a network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// For each hidden unit: its bias, then a weight for each input.
    pub hidden: Vec<Vec<f32>>,
    /// For each output: its bias, a weight for each input, then one for each hidden unit.
    pub outputs: Vec<Vec<f32>>,
}

impl Network {
    /// A network of the given sizes, whose weights are drawn from `weight` in order.
    pub fn from_fn(inputs: usize, hidden: usize, outputs: usize, mut weight: impl FnMut() -> f32) -> Self {
        let mut rows = |count, length| (0..count).map(|_| (0..length).map(|_| weight()).collect()).collect();
        Self { hidden: rows(hidden, 1 + inputs), outputs: rows(outputs, 1 + inputs + hidden) }
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.outputs.first().map_or(0, Vec::len).saturating_sub(1 + self.hidden.len())
    }

    /// The outputs for `inputs`, each squashed into (0, 1) by the logistic function.
    pub fn evaluate(&self, inputs: &[f32]) -> Result<Vec<f32>, Error> {
        self.check()?;
        self.check_inputs(inputs)?;
        let mut lanes = NetworkLanes::<1>::new(inputs.len(), self.hidden.len(), self.outputs.len());
        lanes.load(0, self);
        lanes.forward(&[1.0].iter().chain(inputs).map(|&input| Lanes([input])).collect::<Vec<_>>());
        Ok(lanes.outputs.iter().map(|output| output.logistic().0[0]).collect())
    }

    /// Drops all but the first `count` hidden units.
    pub fn keep_hidden(mut self, count: usize) -> Self {
        let length = 1 + self.inputs() + count;
        self.hidden.truncate(count);
        self.outputs.iter_mut().for_each(|row| row.truncate(length));
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let all_of = |rows: &[Vec<f32>], length| rows.iter().all(|row| row.len() == length);
        let width = 1 + self.inputs();
        let fits = all_of(&self.hidden, width) && all_of(&self.outputs, width + self.hidden.len());
        require(
            fits && !self.outputs.is_empty(),
            "a network",
            "one or more outputs whose rows fit its hidden units",
        )?;
        let mut weights = self.hidden.iter().chain(&self.outputs).flatten();
        require(weights.all(|weight| weight.abs() <= WEIGHT_LIMIT), "every weight", "from -100 to 100")
    }

    pub(crate) fn check_inputs(&self, inputs: &[f32]) -> Result<(), Error> {
        let (expected, given) = (self.inputs(), inputs.len());
        if expected == given { Ok(()) } else { Err(Error::ObservationLength { expected, given }) }
    }
}

/// `L` networks side by side. A unit that a network lacks always gives 0, so it neither acts nor learns.
#[derive(Clone, Debug)]
pub(crate) struct NetworkLanes<const L: usize> {
    /// The length of x.
    width: usize,
    /// The number of hidden units in each lane, and the largest of them.
    sizes: [usize; L],
    largest: usize,
    hidden_weights: Vec<Lanes<L>>,
    output_weights: Vec<Lanes<L>>,
    present: Vec<Lanes<L>>,
    hidden: Vec<Lanes<L>>,
    pub outputs: Vec<Lanes<L>>,
}

#[inline(always)]
fn dot<const L: usize>(mut sum: Lanes<L>, weights: &[Lanes<L>], values: &[Lanes<L>]) -> Lanes<L> {
    for (&weight, &value) in weights.iter().zip(values) {
        sum += weight * value;
    }
    sum
}

#[inline(always)]
fn nudge<const L: usize>(weights: &mut [Lanes<L>], step: Lanes<L>, values: &[Lanes<L>]) {
    for (weight, &value) in weights.iter_mut().zip(values) {
        *weight = (*weight + step * value).clamp(-WEIGHT_LIMIT, WEIGHT_LIMIT);
        // Each pass is already one vector operation; this keeps the compiler from vectorising across passes.
        std::hint::black_box(());
    }
}

impl<const L: usize> NetworkLanes<L> {
    pub fn new(inputs: usize, most_hidden: usize, outputs: usize) -> Self {
        let (width, zeros) = (1 + inputs, |count| vec![Lanes::ZERO; count]);
        Self {
            width,
            sizes: [0; L],
            largest: 0,
            hidden_weights: zeros(most_hidden * width),
            output_weights: zeros(outputs * (width + most_hidden)),
            present: zeros(most_hidden),
            hidden: zeros(most_hidden),
            outputs: zeros(outputs),
        }
    }

    /// Puts a checked network that fits these sizes into `lane`.
    pub fn load(&mut self, lane: usize, network: &Network) {
        let copy = |weights: &mut [Lanes<L>], length: usize, rows: &[Vec<f32>]| {
            for (index, weight) in weights.iter_mut().enumerate() {
                let given = rows.get(index / length).and_then(|row| row.get(index % length));
                weight.0[lane] = given.copied().unwrap_or(0.0);
            }
        };
        copy(&mut self.hidden_weights, self.width, &network.hidden);
        copy(&mut self.output_weights, self.width + self.hidden.len(), &network.outputs);
        for (unit, (present, hidden)) in self.present.iter_mut().zip(&mut self.hidden).enumerate() {
            (present.0[lane], hidden.0[lane]) = (f32::from(unit < network.hidden.len()), 0.0);
        }
        self.sizes[lane] = network.hidden.len();
        self.largest = self.sizes.into_iter().max().unwrap_or(0);
    }

    /// The network in `lane`, as it stands.
    pub fn unload(&self, lane: usize) -> Network {
        let mut weights = self.hidden_weights.iter().chain(&self.output_weights).map(|weight| weight.0[lane]);
        let next = || weights.next().unwrap_or(0.0);
        Network::from_fn(self.width - 1, self.hidden.len(), self.outputs.len(), next)
            .keep_hidden(self.sizes[lane])
    }

    #[inline(always)]
    pub fn forward(&mut self, x: &[Lanes<L>]) {
        let (width, stride) = (self.width, self.width + self.hidden.len());
        let hidden = &mut self.hidden[..self.largest];
        for (unit, value) in hidden.iter_mut().enumerate() {
            *value =
                dot(Lanes::ZERO, &self.hidden_weights[unit * width..], x).logistic() * self.present[unit];
        }
        for (index, output) in self.outputs.iter_mut().enumerate() {
            let row = &self.output_weights[index * stride..];
            *output = dot(dot(Lanes::ZERO, row, x), &row[width..], hidden);
        }
    }

    /// The sum of the squares of all that feeds an output, after a `forward` on the same `x`. It is at least 1.
    #[inline(always)]
    pub fn feature_energy(&self, x: &[Lanes<L>]) -> Lanes<L> {
        let hidden = &self.hidden[..self.largest];
        dot(dot(Lanes::ZERO, x, x), hidden, hidden)
    }

    /// Moves each output along its entry in `errors`, after a `forward` on the same `x`.
    ///
    /// Hidden units see only the signs of their outgoing weights, as in Anderson (1987).
    #[inline(always)]
    pub fn learn(
        &mut self,
        x: &[Lanes<L>],
        errors: &[Lanes<L>],
        output_rate: Lanes<L>,
        hidden_rate: Lanes<L>,
    ) {
        let (width, stride) = (self.width, self.width + self.hidden.len());
        let hidden = &self.hidden[..self.largest];
        for (unit, &z) in hidden.iter().enumerate() {
            let mut blame = Lanes::ZERO;
            for (index, &error) in errors.iter().enumerate() {
                blame += error * self.output_weights[index * stride + width + unit].sign();
            }
            nudge(&mut self.hidden_weights[unit * width..], hidden_rate * blame * z * (Lanes::ONE - z), x);
        }
        for (index, &error) in errors.iter().enumerate() {
            let row = &mut self.output_weights[index * stride..];
            nudge(row, output_rate * error, x);
            nudge(&mut row[width..], output_rate * error, hidden);
        }
    }
}
