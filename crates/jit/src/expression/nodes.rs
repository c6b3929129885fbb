//! An expression as a list of nodes, and the function that computes one of its cells.

use carray_jit_ir::{Builder, Element, Function, Operand, Value, Values};
use smallvec::SmallVec;

use super::meanings::{Cells, Typed, is_set};
use super::{Kind, Operation, Words};

const ABS: Operation = Operation::named("abs_i");
const AND: Operation = Operation::named("bit_and_i");
const IPOW: Operation = Operation::named("ipow");
const OR: Operation = Operation::named("bit_or_i");
const SELECT: Operation = Operation::named("select");

/// When the result of an operation is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MaskRule {
    /// When any operand is.
    Union,
    /// When either is, unless the other is present and false.
    KleeneAnd,
    /// When either is, unless the other is present and true.
    KleeneOr,
    /// When the condition is, or the branch that it picks.
    Select,
    /// When the operand is, or is a float that the integer type it is cast to cannot hold.
    Unfit,
}

impl Operation {
    /// The node that compiles in a constant operand, where that pays: a small exponent.
    pub fn literal(self, operand: usize, [number, _]: Words) -> Option<Node> {
        (self == IPOW && operand == 1 && (-4..=16).contains(&(number as i64))).then_some(Node::Literal(number as i8))
    }
}

impl MaskRule {
    /// Its name in plans, which call the `Union` of one operand `pass`.
    pub const fn name(self) -> &'static str {
        ["union", "kleene_and", "kleene_or", "select", "unfit"][self as usize]
    }

    /// The rule that CArray's operator follows, where its result has this type.
    pub fn of(operation: Operation, element: Element) -> MaskRule {
        match (operation, element) {
            (AND, Element::Bool) => MaskRule::KleeneAnd,
            (OR, Element::Bool) => MaskRule::KleeneOr,
            (SELECT, _) => MaskRule::Select,
            _ => MaskRule::Union,
        }
    }
}

/// One step of an expression. Each but an `Apply` takes the next [`Input`](super::Input) of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// An array's cell.
    Leaf {
        /// The array's type.
        element: Element,
        /// Whether the array comes with a mask.
        masked: bool,
    },
    /// An array's cell at an offset, or a fill where that is outside it.
    Shifted {
        /// The array's type.
        element: Element,
        /// Whether the array comes with a mask.
        masked: bool,
        /// Whether cells outside are missing.
        hides: bool,
    },
    /// A number that each run supplies.
    Constant(Element),
    /// An `I64` that is compiled in, which pays for a small exponent.
    Literal(i8),
    /// An operation on earlier nodes.
    Apply {
        /// What is computed.
        operation: Operation,
        /// The type of the result.
        element: Element,
        /// Positions in the list. Those past the operation's arity are 0.
        operands: [u32; 3],
        /// When the result is missing.
        rule: MaskRule,
    },
}

impl Node {
    /// The type of its cells.
    pub fn element(self) -> Element {
        match self {
            Node::Leaf { element, .. } | Node::Shifted { element, .. } | Node::Apply { element, .. } => element,
            Node::Constant(element) => element,
            Node::Literal(_) => Element::I64,
        }
    }

    /// Whether it brings missing cells into the expression.
    pub fn can_hide(self) -> bool {
        match self {
            Node::Leaf { masked, .. } => masked,
            Node::Shifted { masked, hides, .. } => masked || hides,
            Node::Apply { rule, .. } => rule == MaskRule::Unfit,
            Node::Constant(_) | Node::Literal(_) => false,
        }
    }

    /// Whether it is something known, over nodes among `earlier` that have the right types.
    pub(super) fn is_valid(self, earlier: &[Node]) -> bool {
        let Node::Apply { operation, element, operands, rule } = self else { return true };
        let kind = operation.kind();
        let types = operands[..kind.arity()].iter().map(|&at| earlier.get(at as usize).map(|node| node.element()));
        let Some(types) = types.collect::<Option<SmallVec<[Element; 3]>>>() else { return false };
        let (first, last) = (types[0], types[types.len() - 1]);
        let truncates = operation == Operation::CAST && element.is_integer() && first >= Element::F32;
        let typed = match operation {
            Operation::CAST => element != Element::Bool || first == element,
            IPOW => first == element && last == Element::I64,
            ABS => first.scalar() == element.scalar() && (first == element || first.is_complex()),
            _ if kind == Kind::Bincmp && first.is_integer() => element == Element::Bool && last.is_integer(),
            _ => types.iter().all(|&ty| ty == first) && element == if kind.compares() { Element::Bool } else { first },
        };
        let ruled = if truncates {
            rule == MaskRule::Unfit
        } else {
            [MaskRule::Union, MaskRule::of(operation, element)].contains(&rule)
        };
        typed && ruled && operation.takes(first)
    }
}

/// What a function does with the cell that it computes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Fails on a zero divisor, and stores nothing.
    Check,
    /// Stores the cell, and cannot fail.
    Store,
}

struct Computed {
    parts: Values,
    missing: Option<Value>,
}

/// The function of valid nodes. Its operands are each array and its mask, in order, and then the result and its mask.
/// Its arguments are the parts of each constant, and for each shift whether the cell is outside and the fill's parts.
pub(super) fn function(nodes: &[Node], masked_result: bool, purpose: Purpose) -> Function {
    let mut b = Builder::new("expression");
    let mut computed = Vec::<Computed>::with_capacity(nodes.len());
    for &node in nodes {
        let next = match node {
            Node::Leaf { element, masked } => leaf(&mut b, element, masked),
            Node::Shifted { element, masked, hides } => shifted(&mut b, element, masked, hides),
            Node::Constant(element) => Computed { parts: arguments(&mut b, element), missing: None },
            Node::Literal(number) => Computed { parts: [b.i64(number.into())][..].into(), missing: None },
            Node::Apply { operation, element, operands, rule } => {
                let positions = operands[..operation.kind().arity()].iter().map(|&at| at as usize);
                let (operands, missing): (SmallVec<[Typed; 3]>, SmallVec<[_; 3]>) =
                    positions.map(|at| ((&computed[at].parts[..], nodes[at].element()), computed[at].missing)).unzip();
                let missing = mask(&mut b, rule, &operands, &missing, element);
                let excused = if purpose == Purpose::Store { Some(b.boolean(true)) } else { missing };
                Computed {
                    parts: operation.compute(&mut b, &Cells { operands: &operands, result: element, excused }),
                    missing,
                }
            }
        };
        computed.push(next);
    }
    let (result, element) = (&computed[nodes.len() - 1], nodes[nodes.len() - 1].element());
    let values = b.add_operand(Operand::walked("out", element));
    let flags = masked_result.then(|| b.add_operand(Operand::walked("out_mask", Element::Bool)));
    if purpose == Purpose::Store {
        b.store(values, &[], &result.parts);
        if let Some(flags) = flags {
            let missing = result.missing.unwrap_or_else(|| b.boolean(false));
            b.store(flags, &[], &[missing]);
        }
    }
    b.finish(&[])
}

fn leaf(b: &mut Builder, element: Element, masked: bool) -> Computed {
    let mut load = |element| {
        let array = b.add_operand(Operand::walked(format!("in{}", b.operands.len()), element));
        b.load(array, &[])
    };
    Computed { parts: load(element), missing: masked.then(|| load(Element::Bool)[0]) }
}

fn shifted(b: &mut Builder, element: Element, masked: bool, hides: bool) -> Computed {
    let (inside, outside, fill) = (leaf(b, element, masked), arguments(b, Element::Bool)[0], arguments(b, element));
    let hidden = b.boolean(hides);
    Computed {
        parts: fill.iter().zip(&inside.parts).map(|(&fill, &part)| b.select(outside, fill, part)).collect(),
        missing: inside.missing.map(|missing| b.select(outside, hidden, missing)).or(hides.then_some(outside)),
    }
}

fn arguments(b: &mut Builder, element: Element) -> Values {
    (0..element.parts()).map(|_| b.add_argument(element.scalar())).collect()
}

fn mask(
    b: &mut Builder,
    rule: MaskRule,
    operands: &[Typed],
    missing: &[Option<Value>],
    result: Element,
) -> Option<Value> {
    let any = missing.iter().flatten().copied().reduce(|any, missing| b.or(any, missing));
    let never = b.boolean(false);
    let each: Values = missing.iter().map(|missing| missing.unwrap_or(never)).collect();
    match rule {
        MaskRule::Union => any,
        MaskRule::KleeneAnd | MaskRule::KleeneOr => any.map(|any| {
            operands.iter().zip(each).fold(any, |still, (&(parts, _), missing)| {
                let undecided = if rule == MaskRule::KleeneAnd { parts[0] } else { b.not(parts[0]) };
                let open = b.or(undecided, missing);
                b.and(still, open)
            })
        }),
        MaskRule::Select => any.map(|_| {
            let picked = is_set(b, operands[0]);
            let branch = b.select(picked, each[1], each[2]);
            b.or(each[0], branch)
        }),
        MaskRule::Unfit => {
            let fits = b.fits_integer(operands[0].0[0], result);
            let unfit = b.not(fits);
            Some(b.or(each[0], unfit))
        }
    }
}
