//! All that depends on the hardware: replace this file for your own.
//!
//! Here the board is Arm's MPS2-AN386, which QEMU emulates, and the camera and the rudder are at the other end
//! of its serial port. Every number on the line is a little-endian `f64`.

use core::time::Duration;

use retrim_tune::Ending;

/// The registers of UART 0.
const DATA: *mut u32 = 0x4000_4000 as _;
const STATE: *mut u32 = 0x4000_4004 as _;
const CONTROL: *mut u32 = 0x4000_4008 as _;
const BAUD_DIVIDER: *mut u32 = 0x4000_4010 as _;
/// Bits of `STATE`, for a full buffer, and of `CONTROL`, for a direction that is on.
const SENDING: u32 = 1;
const RECEIVING: u32 = 2;

/// As in `memory.x`.
const RAM: *const u32 = 0x2000_0000 as _;
const RAM_WORDS: usize = 2048;

pub enum Event {
    /// A picture from the camera, at this time since the start of the flight.
    Frame {
        time: Duration,
        disparity: f64,
        window: f64,
    },
    Ended(Ending),
}

pub struct Board(());

impl Board {
    pub fn start() -> Self {
        // SAFETY: here and below, these are the board's registers and memory, and nothing else runs.
        unsafe {
            BAUD_DIVIDER.write_volatile(16);
            CONTROL.write_volatile(SENDING | RECEIVING);
        }
        Self(())
    }

    /// Waits for `S`, `C` or `T` (success, crash, timeout), or `F` with milliseconds and the two readings.
    pub fn next_event(&self) -> Event {
        loop {
            return match self.receive_byte() {
                b'S' => Event::Ended(Ending::Success),
                b'C' => Event::Ended(Ending::Crash),
                b'T' => Event::Ended(Ending::Timeout),
                b'F' => {
                    let time = Duration::from_millis(self.receive() as u64);
                    Event::Frame { time, disparity: self.receive(), window: self.receive() }
                }
                _ => continue,
            };
        }
    }

    pub fn set_rudder(&self, rudder: f64) {
        self.send(rudder);
    }

    /// Sends the policy, and the most bytes of RAM that were ever in use.
    pub fn report(&self, policy: &[f64]) {
        policy.iter().for_each(|&value| self.send(value));
        let is_untouched =
            |&word: &usize| unsafe { RAM.add(word).read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE;
        self.send((4 * (RAM_WORDS - (0..RAM_WORDS).take_while(is_untouched).count())) as f64);
    }

    fn receive(&self) -> f64 {
        f64::from_le_bytes(core::array::from_fn(|_| self.receive_byte()))
    }

    fn receive_byte(&self) -> u8 {
        while unsafe { STATE.read_volatile() } & RECEIVING == 0 {}
        unsafe { DATA.read_volatile() as u8 }
    }

    fn send(&self, number: f64) {
        for byte in number.to_le_bytes() {
            while unsafe { STATE.read_volatile() } & SENDING != 0 {}
            unsafe { DATA.write_volatile(byte.into()) };
        }
    }
}

#[panic_handler]
fn stop(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
