//! Times a repeat call of `out = a + b * c` through the safe API, and prints `CELLS SECONDS` for each size given.
//!
//!     cargo run --release -p carray-jit --example timing -- 10 1000000

use std::error::Error;
use std::time::Instant;

use carray_jit::Scope;

const ROUNDS: usize = 15;
const CELLS_A_ROUND: usize = 20_000_000;
const MOST_CALLS_A_ROUND: usize = 50_000;

fn main() -> Result<(), Box<dyn Error>> {
    let scope = ["a", "b", "c", "out"].iter().fold(Scope::new(), |scope, name| scope.array::<f64>(name, 1));
    let triad = scope.each("{ out = a + b * c }")?;
    for argument in std::env::args().skip(1) {
        let cells: usize = argument.parse().map_err(|_| format!("{argument:?} is not a number of cells"))?;
        let [a, b, c, mut out] = [1.0, 2.0, 3.0, 0.0].map(|cell| vec![cell; cells]);
        let calls = (CELLS_A_ROUND / cells.max(1)).clamp(1, MOST_CALLS_A_ROUND);
        let mut best = f64::INFINITY;
        for _ in 0..ROUNDS {
            let start = Instant::now();
            for _ in 0..calls {
                triad.call(&mut [(&a).into(), (&b).into(), (&c).into(), (&mut out).into()])?;
            }
            best = best.min(start.elapsed().as_secs_f64() / calls as f64);
        }
        assert!(out.iter().all(|&cell| cell == 7.0));
        println!("{cells} {best:e}");
    }
    Ok(())
}
