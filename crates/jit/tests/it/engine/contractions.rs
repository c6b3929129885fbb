//! Products against their plain loops. Small whole numbers make every order of summing exact.

use carray_jit::frontend::Datum;
use carray_jit::ir::Element;
use carray_jit::{Error, Factor, Host, NoHost, Options, RawArray, try_contract};

use super::interrupts::stopping_at;
use super::*;

/// A product such as `ik,kj->ij`, whose arrays are views of one vector of complex cells or of their real parts.
struct Case {
    indices: Vec<Vec<usize>>,
    lengths: Vec<usize>,
    views: Vec<View>,
    cells: Vec<[f64; 2]>,
}

impl Case {
    /// `lengths` go with the letters from `i`.
    fn new(text: &str, lengths: &[usize], seed: u64) -> Case {
        let mut random = fastrand::Rng::with_seed(seed);
        let letters = |term: &str| term.bytes().map(|letter| usize::from(letter - b'i')).collect::<Vec<_>>();
        let indices: Vec<_> = text.replace("->", ",").split(',').map(letters).collect();
        let (mut views, mut end) = (Vec::new(), 0);
        for term in &indices {
            let (view, after) =
                View::scattered(&mut random, &term.iter().map(|&at| lengths[at]).collect::<Vec<_>>(), end);
            views.push(view);
            end = after;
        }
        let cells = (0..end).map(|_| [(); 2].map(|()| random.i32(-2..3).into())).collect();
        Case { indices, lengths: lengths.into(), views, cells }
    }

    /// The cells afterwards, with the target tripled.
    fn expected(&self, is_complex: bool) -> Vec<[f64; 2]> {
        let start: Vec<_> = self.cells.iter().map(|&[re, im]| [re, if is_complex { im } else { 0.0 }]).collect();
        let position = |term: usize, at: &[usize]| {
            self.views[term].position(&self.indices[term].iter().map(|&index| at[index]).collect::<Vec<_>>())
        };
        let (mut cells, target, every) = (start.clone(), self.views.len() - 1, subscripts(&self.lengths));
        every.iter().for_each(|at| cells[position(target, at)] = [0.0; 2]);
        for at in &every {
            let times = |[a, b]: [f64; 2], [c, d]: [f64; 2]| [a * c - b * d, a * d + b * c];
            let term = (0..target).map(|term| start[position(term, at)]).fold([3.0, 0.0], times);
            cells[position(target, at)].iter_mut().zip(term).for_each(|(sum, part)| *sum += part);
        }
        cells
    }

    fn run<T>(&self, cells: &mut [T], element: Element, options: Options, host: &dyn Host) -> Result<bool, Error> {
        let (strides, start) = (self.views.iter().map(View::strides::<T>).collect::<Vec<_>>(), cells.as_mut_ptr());
        let factor = |at: usize| Factor {
            array: RawArray::new(
                start.wrapping_add(self.views[at].first).cast(),
                element,
                &self.views[at].lengths,
                &strides[at],
            ),
            indices: &self.indices[at],
        };
        let mut factors: Vec<_> = (0..self.views.len()).map(factor).collect();
        let target = factors.pop().unwrap();
        // SAFETY: the views lie within the cells.
        unsafe { try_contract(&factors, &[Datum::Integer(3)], &target, options, host) }
    }

    /// Answers whether the product was taken.
    fn check<T: PartialEq>(&self, element: Element, cell: impl Fn([f64; 2]) -> T) -> bool {
        let mut cells: Vec<_> = self.cells.iter().copied().map(&cell).collect();
        let is_taken = self.run(&mut cells, element, Options::current(), &NoHost).unwrap();
        let expected = if is_taken { self.expected(element.is_complex()) } else { self.cells.clone() };
        assert!(cells.into_iter().eq(expected.into_iter().map(cell)), "{element:?} {:?}", self.views);
        is_taken
    }
}

#[test]
fn matrix_shaped_products_agree_with_their_loops_in_any_layout() {
    let products: [(&str, &[usize]); 7] = [
        ("lki,lkj->lij", &[8, 8, 2100, 2]),
        ("ik,kj->ij", &[19, 17, 21]),
        ("ki,jk->ji", &[8, 9, 1030]),
        ("lik,lkj->lij", &[16, 17, 18, 3]),
        ("ikl,lkj->ij", &[17, 18, 4, 5]),
        ("ilk,kj->lji", &[4, 16, 17, 5]),
        ("iik,kj->ij", &[16, 17, 18]),
    ];
    for (seed, (text, lengths)) in (0..).zip(products) {
        let case = Case::new(text, lengths, seed);
        assert!(case.check(Element::F64, |[re, _]| re), "{text}");
        assert!(match seed % 3 {
            0 => case.check(Element::F32, |[re, _]| re as f32),
            1 => case.check(Element::C128, |parts| parts),
            _ => case.check(Element::C64, |parts| parts.map(|part| part as f32)),
        });
    }
}

#[test]
fn longer_products_are_done_in_pairs() {
    let products: [(&str, &[usize]); 4] = [
        ("ij,jk,kl->il", &[16, 17, 16, 18]),
        ("ij,jk,k->i", &[30, 31, 32]),
        ("i,j,k->", &[30, 31, 32]),
        ("ij,jk,kl,lm,mn,n->i", &[5, 6, 5, 6, 5, 6]),
    ];
    for (seed, (text, lengths)) in (0..).zip(products) {
        let case = Case::new(text, lengths, seed);
        assert!(case.check(Element::F64, |[re, _]| re) && case.check(Element::I64, |[re, _]| re as i64), "{text}");
    }
    assert!(Case::new("ij,jk,k->i", &[30, 31, 32], 9).check(Element::C128, |parts| parts));
}

#[test]
fn what_the_plain_loops_do_as_well_is_left_to_them() {
    let products: [(&str, &[usize]); 4] =
        [("ik,kj->ij", &[15, 16, 17]), ("ij,j->i", &[99, 99]), ("i,i,i->", &[9_000]), ("ik,kj->ij", &[99, 99, 1])];
    for (text, lengths) in products {
        assert!(!Case::new(text, lengths, 0).check(Element::F64, |[re, _]| re), "{text}");
    }
    let mut disagreeing = Case::new("ik,kj->ij", &[20, 20, 20], 0);
    disagreeing.views[1].lengths[0] = 19;
    assert!(!disagreeing.check(Element::F64, |[re, _]| re));
    assert!(!Case::new("ik,kj->ij", &[20, 20, 20], 0).check(Element::I64, |[re, _]| re as i64));
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let (case, mut random) = (Case::new("ik,kj->ij", &[157, 203, 300], 1), fastrand::Rng::with_seed(2));
    let start: Vec<f64> = case.cells.iter().map(|_| random.f64() - 0.5).collect();
    let bits = |threads| {
        let (mut doubles, mut singles) = (start.clone(), start.iter().map(|&cell| cell as f32).collect::<Vec<_>>());
        assert_eq!(case.run(&mut doubles, Element::F64, forced(threads), &NoHost), Ok(true));
        assert_eq!(case.run(&mut singles, Element::F32, forced(threads), &NoHost), Ok(true));
        doubles.into_iter().chain(singles.into_iter().map(f64::from)).map(f64::to_bits).collect::<Vec<_>>()
    };
    let alone = bits(1);
    assert!([2, 3, 7].into_iter().all(|threads| bits(threads) == alone));
}

#[test]
fn a_large_product_is_stopped() {
    let case = Case::new("ik,kj->ij", &[600, 600, 600], 0);
    let mut cells = vec![1.0; case.cells.len()];
    assert_eq!(case.run(&mut cells, Element::F64, forced(2), &stopping_at(1)), Err(Error::Stopped));
}
