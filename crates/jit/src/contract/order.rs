//! The order in which a product's factors are multiplied, two at a time.

use super::matrix::Split;
use super::{Axis, Tensor, joint_axes, volume};

/// Up to this many factors every order is tried; above it, the cheapest pair goes first.
const MOST_SEARCHED: usize = 5;
/// Choosing among more factors than this could take longer than their plain loops.
const MOST_FACTORS: usize = 32;
/// A temporary may have this many cells, or as many as the largest array of the contraction.
const TEMPORARY_CELLS: f64 = (1 << 24) as f64;
/// What a step costs besides its multiply-adds.
const STEP_COST: f64 = 2000.0;
/// How many times faster a multiply-add is in a matrix product.
const MATRIX_GAIN: f64 = 4.0;

/// Takes two factors out of the list, and puts their product at its end.
#[derive(Clone, Debug)]
pub(super) struct Step {
    /// Their positions, the lower first.
    pub pair: (usize, usize),
    /// The axes of the temporary for their product; `None` when that is the target.
    pub kept: Option<Vec<Axis>>,
}

/// The steps, unless the plain loops would do as well.
pub(super) fn cheapest(factors: &[Tensor], target: &Tensor) -> Option<Vec<Step>> {
    if let [first, second] = factors {
        return Split::of([first, second], target).map(|_| vec![Step { pair: (0, 1), kept: None }]);
    }
    (factors.len() <= MOST_FACTORS).then_some(())?;
    let room = factors.iter().chain([target]).map(|tensor| volume(&tensor.axes)).fold(TEMPORARY_CELLS, f64::max);
    let (cost, mut steps) = search(factors, target, room)?;
    steps.reverse();
    (cost < volume(&joint_axes(factors)) * (factors.len() - 1) as f64 / 2.0).then_some(steps)
}

/// The cost of the best order that it finds, and the steps from last to first.
fn search(factors: &[Tensor], target: &Tensor, room: f64) -> Option<(f64, Vec<Step>)> {
    if let [first, second] = factors {
        return Some((cost([first, second], target), vec![Step { pair: (0, 1), kept: None }]));
    }
    let pairs = (0..factors.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let mut options: Vec<_> = pairs
        .map(|pair| (pair, partial_product(factors, pair, target)))
        .filter(|(_, product)| volume(&product.axes) <= room)
        .map(|(pair, product)| (cost([&factors[pair.0], &factors[pair.1]], &product), pair, product))
        .collect();
    options.sort_by(|first, second| first.0.total_cmp(&second.0));
    options.truncate(if factors.len() > MOST_SEARCHED { 1 } else { usize::MAX });
    let complete = |(own_cost, pair, product): (f64, (usize, usize), Tensor)| {
        let step = Step { pair, kept: Some(product.axes.to_vec()) };
        let rest: Vec<_> = others(factors, pair).cloned().chain([product]).collect();
        let (rest_cost, mut steps) = search(&rest, target, room)?;
        steps.push(step);
        Some((own_cost + rest_cost, steps))
    };
    options.into_iter().filter_map(complete).min_by(|first, second| first.0.total_cmp(&second.0))
}

fn others(factors: &[Tensor], pair: (usize, usize)) -> impl Iterator<Item = &Tensor> {
    factors.iter().enumerate().filter(move |(position, _)| ![pair.0, pair.1].contains(position)).map(|entry| entry.1)
}

/// The shape of a pair's product: the indices that something else still needs, those of both factors first.
fn partial_product(factors: &[Tensor], pair: (usize, usize), target: &Tensor) -> Tensor {
    let (first, second) = (&factors[pair.0], &factors[pair.1]);
    let mut axes = joint_axes([first, second]);
    axes.retain(|axis| others(factors, pair).chain([target]).any(|other| other.has(axis.index)));
    axes.sort_by_key(|axis| !(first.has(axis.index) && second.has(axis.index)));
    Tensor { address: std::ptr::null_mut(), element: target.element, axes: axes.into() }
}

fn cost(pair: [&Tensor; 2], result: &Tensor) -> f64 {
    let gain = if Split::of(pair, result).is_some() { MATRIX_GAIN } else { 1.0 };
    STEP_COST + volume(&joint_axes(pair)) / gain + volume(&result.axes)
}
