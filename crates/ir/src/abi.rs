//! The agreement between generated code and the engine. Code holds no absolute address: all come through here.

use std::sync::atomic::AtomicUsize;

use crate::Function;

/// The most values that a fault's message or a function's result may hold.
pub const PAYLOAD: usize = 16;

/// In [`Context::fault`]: a speculative task gave up, and its passes are to be run in order.
pub const GAVE_UP: u64 = u64::MAX;
/// In [`Context::fault`]: a speculative task found no room in its log.
pub const LOG_FULL: u64 = u64::MAX - 1;

/// A flag of `spread`: the task may fail, and logs what it overwrites.
pub const SPECULATIVE: u64 = 1;
/// A flag of `spread`: the task must stay on the calling thread.
pub const ONE_THREAD: u64 = 2;
/// A flag of `spread`: the data decides how long a pass takes, so `work` is only a guess and may be far too low.
pub const UNCERTAIN: u64 = 4;

/// A routine that the engine calls: `(context, environment, start, stop)`, giving its status. It runs the passes
/// `start..stop` of a loop. The entry ignores the last two.
pub type Task = unsafe extern "C" fn(*mut Context, *const u64, i64, i64) -> u64;

/// What code is handed. Each thread has its own.
#[repr(C)]
pub struct Context {
    /// `Op::Poll` calls `poll` when the stack pointer is below this. It rests at the end of the usable stack, and any
    /// thread may raise it to `usize::MAX` to get the code's attention.
    pub limit: AtomicUsize,
    /// Answers 0 to go on, and anything else to make the routine fail.
    pub poll: unsafe extern "C" fn(*mut Context) -> u64,
    /// After a failed check, 1 plus a position in [`Program::faults`](crate::Program::faults); or `GAVE_UP` or `LOG_FULL`.
    /// Code leaves it alone when it is stopped.
    pub fault: u64,
    /// The values of a fault's message, or the entry's results, each in the low bytes of its word.
    pub payload: [u64; PAYLOAD],
    /// The address of each of [`Program::libm`](crate::Program::libm).
    pub libm: *const usize,
    /// `(context, position in Program::prints, values)`.
    pub print: unsafe extern "C" fn(*mut Context, u64, *const u64),
    /// `(context, bytes)`: memory aligned to 64 that lasts until the call ends, or null. Only the entry calls it.
    pub allocate: unsafe extern "C" fn(*mut Context, u64) -> *mut u8,
    /// `(context, routine, environment, count, grain, work, flags)` runs the independent passes `0..count` of a task, in
    /// chunks of any order on any thread. Chunks start at multiples of `grain`; `work` estimates the cycles of a pass.
    /// Only the entry calls it.
    ///
    /// It answers `count`, or a negative number if the call was stopped. When a `SPECULATIVE` chunk fails it answers that
    /// chunk's start, having finished every earlier pass and undone every later one.
    pub spread: unsafe extern "C" fn(*mut Context, u64, *const u64, i64, i64, u64, u64) -> i64,
    /// How many threads may take chunks during this call.
    pub threads: u64,
    /// Which of them this is, from 0.
    pub worker: u64,
    /// Where a speculative task writes its next log entry: the old bytes padded to a multiple of 8, then a word with
    /// their address, then a word with their count. The log is undone from its end.
    pub log: *mut u8,
    pub log_end: *mut u8,
    /// Where inactive lanes load and store.
    pub sink: [u64; 2],
}

/// Where each operand begins in a call's frame, and then the frame's length, in words.
///
/// A frame holds each scalar argument in the low bytes of a word. Then, for each operand, it holds the address of the
/// cell whose subscripts are all 0, the lengths, and the strides in bytes.
pub fn frame_slots(function: &Function) -> Vec<usize> {
    let mut slots = vec![function.arguments.len()];
    for operand in &function.operands {
        slots.push(slots[slots.len() - 1] + 1 + 2 * operand.rank as usize);
    }
    slots
}
