//! The grid and its rules.

use retrim_math::Random;

/// The grid's width, with its border walls.
pub const COLUMNS: usize = 25;
/// The grid's height, with its border walls.
pub const ROWS: usize = 15;
/// The steps of an episode.
pub const STEPS: usize = 150;
/// Each sensor's name, and its cell as (ahead, to the right). Fitted.
pub const SENSORS: [(&str, (isize, isize)); 8] = [
    ("far ahead left", (2, -2)),
    ("left", (0, -1)),
    ("behind left", (-1, -1)),
    ("two ahead", (2, 0)),
    ("ahead", (1, 0)),
    ("right", (0, 1)),
    ("behind right", (-1, 1)),
    ("far ahead right", (2, 2)),
];

/// The top left corners of the 2 × 2 pillars, as (column, row). Fitted.
const PILLARS: [(usize, usize); 4] = [(6, 4), (17, 4), (6, 9), (17, 9)];
/// Where the trash lies at the start. Fitted.
#[rustfmt::skip]
const TRASH: [(usize, usize); 13] = [
    (7, 1), (18, 1), (12, 2), (16, 2), (11, 4), (20, 4), (16, 5), (18, 6), (6, 7), (8, 8), (8, 10), (21, 11), (8, 12),
];

/// Cells are stored with one more ring of wall, so that no sensor reads outside them.
const STRIDE: usize = COLUMNS + 2;
/// The step to the next cell for each heading, clockwise from east.
const AHEAD: [isize; 4] = [1, STRIDE as isize, -1, -(STRIDE as isize)];

const fn index(column: usize, row: usize) -> usize {
    (row + 1) * STRIDE + column + 1
}

/// What a sensor reads, numbered as in the thesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Cell {
    Trash = 1,
    Wall = 2,
    Empty = 3,
}

/// What the drone can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Move {
    Forward,
    Left,
    Right,
}

/// One episode.
#[derive(Clone, Debug)]
pub struct Grid {
    cells: [Cell; STRIDE * (ROWS + 2)],
    drone: usize,
    heading: usize,
    random: Random,
}

impl Grid {
    /// The start of an episode, whose luck follows from `seed`.
    pub fn new(seed: u64) -> Self {
        let mut cells = [Cell::Wall; _];
        for row in 1..ROWS - 1 {
            cells[index(1, row)..index(COLUMNS - 1, row)].fill(Cell::Empty);
        }
        for (column, top) in PILLARS {
            (top..top + 2).for_each(|row| cells[index(column, row)..][..2].fill(Cell::Wall));
        }
        TRASH.into_iter().for_each(|(column, row)| cells[index(column, row)] = Cell::Trash);
        let mut grid = Self { cells, drone: 0, heading: 0, random: Random::new(seed) };
        (grid.drone, grid.heading) = (grid.free_cell(), grid.random.below(4));
        grid
    }

    fn free_cell(&mut self) -> usize {
        loop {
            let cell = self.random.below(self.cells.len());
            if self.cells[cell] == Cell::Empty && cell != self.drone {
                return cell;
            }
        }
    }

    /// The readings, in the order of [`SENSORS`].
    pub fn sense(&self) -> [Cell; 8] {
        let (forward, rightward) = (AHEAD[self.heading], AHEAD[(self.heading + 1) % 4]);
        SENSORS.map(|(_, (ahead, right))| {
            self.cells[self.drone.wrapping_add_signed(ahead * forward + right * rightward)]
        })
    }

    /// Makes a move, and returns its reward.
    pub fn step(&mut self, action: Move) -> f64 {
        if action != Move::Forward {
            self.heading = (self.heading + if action == Move::Right { 1 } else { 3 }) % 4;
            return -1.0;
        }
        let next = self.drone.wrapping_add_signed(AHEAD[self.heading]);
        if self.cells[next] == Cell::Wall {
            return -10.0;
        }
        self.drone = next;
        if self.cells[next] == Cell::Empty {
            return 0.0;
        }
        self.cells[self.free_cell()] = Cell::Trash;
        self.cells[next] = Cell::Empty;
        20.0
    }

    /// The drone's (column, row), from the top left.
    pub fn position(&self) -> (usize, usize) {
        (self.drone % STRIDE - 1, self.drone / STRIDE - 1)
    }

    /// Each (column, row) that holds `content`.
    pub fn find(&self, content: Cell) -> impl Iterator<Item = (usize, usize)> {
        let all = (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| (column, row)));
        all.filter(move |&(column, row)| self.cells[index(column, row)] == content)
    }
}
