//! The listing of a function or a program, at either stage.
//!
//! A value is `v7`, or `total.7` where the source named it; constants stand in place. It reads any function, valid or
//! not, since the verifier shows its findings with it.

use std::fmt::{self, Display, Formatter, Write};

use crate::{
    Access, Address, Callee, Def, Exit, Function, Inst, Label, LoopKind, Op, Piece, Program, RegionId, Scalar, Type,
    Value,
};

/// Indentation stops here, so that a listing grows no faster than its function.
pub(super) const DEEPEST_INDENT: usize = 40;

/// An instruction without its regions.
pub(crate) struct InstLine<'a>(pub &'a Function, pub &'a Inst);

pub(crate) struct ExitLine<'a>(pub &'a Function, pub &'a Exit);

struct Use<'a>(&'a Function, Value);

/// A variant's name in snake case.
struct Lower<T>(T);

fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn uses(function: &Function, values: &[Value]) -> String {
    joined(values.iter().map(|&value| Use(function, value)))
}

fn definitions(function: &Function, values: &[Value]) -> String {
    joined(values.iter().map(|&value| format!("{}: {}", Use(function, value), function.ty(value))))
}

fn message(pieces: &[Piece]) -> String {
    let text = |piece: &Piece| match piece {
        Piece::Text(bytes) => bytes.escape_ascii().to_string(),
        Piece::Value(_) => "{}".into(),
    };
    format!("\"{}\"", pieces.iter().map(text).collect::<String>())
}

impl<T: fmt::Debug> Display for Lower<T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut after_lower = false;
        for character in format!("{:?}", self.0).chars() {
            if after_lower && character.is_ascii_uppercase() {
                f.write_char('_')?;
            }
            after_lower = character.is_ascii_lowercase();
            f.write_char(character.to_ascii_lowercase())?;
        }
        Ok(())
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Lower(self).fmt(f)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.lanes == 1 { self.scalar.fmt(f) } else { write!(f, "{}x{}", self.scalar, self.lanes) }
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "L{}", self.index())
    }
}

impl Display for Use<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let &Use(function, value) = self;
        let Some(data) = function.values.get(value.index()) else { return write!(f, "?{}", value.index()) };
        match (data.def, &data.name) {
            (Def::Const(bits), _) => match function.real(value) {
                Some(real) if data.ty.scalar == Scalar::F32 => write!(f, "{:?}f", real as f32),
                Some(real) => write!(f, "{real:?}"),
                None if data.ty.scalar == Scalar::Bool => (bits != 0).fmt(f),
                None => (bits as i64).fmt(f),
            },
            (Def::Context, _) => f.write_str("context"),
            (Def::Operand(slot), _) => write!(f, "{}@{slot}", function.operands[slot as usize].name.escape_debug()),
            (Def::Argument(position), name) => write!(f, "{}${position}", name.as_deref().unwrap_or("").escape_debug()),
            (_, Some(name)) => write!(f, "{}.{}", name.escape_debug(), value.index()),
            (_, None) => write!(f, "v{}", value.index()),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let marks =
            [(self.refusing_axes != 0, ".refusing"), (self.speculable, ".speculable"), (self.frozen, ".frozen")];
        marks.into_iter().filter(|&(set, _)| set).try_for_each(|(_, mark)| f.write_str(mark))
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let scale = if self.scale == 0 { String::new() } else { format!("*{}", self.scale) };
        write!(f, "{}[{scale}{:+}]", if self.frozen { ".frozen" } else { "" }, self.offset)
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Op::Unary(op) => Lower(op).fmt(f),
            Op::Binary(op) => Lower(op).fmt(f),
            Op::Compare(op) => Lower(op).fmt(f),
            Op::Libm(libm) => write!(f, "libm({})", libm.symbol()),
            Op::Local(element) => write!(f, "local({})", element.name()),
            Op::Load(access) => write!(f, "load{access}"),
            Op::Store(access) => write!(f, "store{access}"),
            Op::Read(address) => write!(f, "read{address}"),
            Op::Write(address) => write!(f, "write{address}"),
            Op::Check(fault) => write!(f, "check({:?} {})", fault.class, message(&fault.message)),
            Op::Print(print) => write!(f, "print({})", message(&print.pieces)),
            Op::Call(Callee::Function(callee)) => write!(f, "call({})", callee.name.escape_debug()),
            Op::Call(Callee::Itself) => f.write_str("call_itself"),
            Op::Call(Callee::Routine(position)) => write!(f, "call(routine {position})"),
            Op::CallForeign(signature) => write!(f, "call_foreign{}", if signature.pure { ".pure" } else { "" }),
            Op::If { label, .. } => write!(f, "{label}: if"),
            Op::Block { label, .. } => write!(f, "{label}: block"),
            Op::Loop(header) => {
                write!(f, "{}: {}", header.label, if header.is_counted() { "for" } else { "loop" })?;
                if let LoopKind::Counted { step: step @ 2.. } = header.kind {
                    write!(f, ".step({step})")?;
                }
                write!(
                    f,
                    "{}{}",
                    if header.licensed_fold { ".fold" } else { "" },
                    if header.minor { ".minor" } else { "" }
                )
            }
            _ => Lower(self).fmt(f),
        }
    }
}

impl Display for InstLine<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let &InstLine(function, inst) = self;
        if !inst.results.is_empty() {
            write!(f, "{} = ", definitions(function, &inst.results))?;
        }
        write!(f, "{}{}{}", inst.op, if inst.args.is_empty() { "" } else { " " }, uses(function, &inst.args))
    }
}

impl Display for ExitLine<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let &ExitLine(function, Exit::Jump(label, values)) = self else { return f.write_str("fail") };
        if *label == Function::RETURN { f.write_str("return") } else { write!(f, "jump {label}") }?;
        write!(f, "{}{}", if values.is_empty() { "" } else { " " }, uses(function, values))
    }
}

impl Function {
    /// An exit that only leaves `own`, the region's construct, with no values is left out.
    fn list(&self, f: &mut Formatter, region: RegionId, own: Label) -> fmt::Result {
        let indent = " ".repeat(2 * (self[region].depth as usize + 1).min(DEEPEST_INDENT));
        let is_implied = |region: RegionId, own| self[region].exit == Exit::Jump(own, Default::default());
        for inst in self[region].insts.iter().map(|&id| &self[id]) {
            write!(f, "{indent}{}", InstLine(self, inst))?;
            let Some(label) = inst.op.label() else {
                writeln!(f)?;
                continue;
            };
            for (position, inner) in inst.op.regions().enumerate() {
                let Some(body) = self.regions.get(inner.index()).filter(|body| body.parent == Some(region)) else {
                    continue;
                };
                if position > 0 && body.insts.is_empty() && is_implied(inner, label) {
                    continue;
                }
                f.write_str(if position > 0 { " else {" } else { " {" })?;
                if body.params.is_empty() {
                    writeln!(f)
                } else {
                    writeln!(f, " |{}|", definitions(self, &body.params))
                }?;
                self.list(f, inner, label)?;
                write!(f, "{indent}}}")?;
            }
            writeln!(f)?;
        }
        if is_implied(region, own) { Ok(()) } else { writeln!(f, "{indent}{}", ExitLine(self, &self[region].exit)) }
    }

    fn list_alone(&self, f: &mut Formatter) -> fmt::Result {
        let arguments = self.arguments.iter().enumerate().map(|(position, scalar)| format!("${position}: {scalar}"));
        let operands = self.operands.iter().enumerate().map(|(slot, operand)| {
            let shape = if operand.walked { "walked".into() } else { operand.rank.to_string() };
            format!("{}@{slot}: {}[{shape}]", operand.name.escape_debug(), operand.element.name())
        });
        write!(f, "function {}({})", self.name.escape_debug(), joined(arguments.chain(operands)))?;
        if self.results.is_empty() { writeln!(f, " {{") } else { writeln!(f, " -> {} {{", joined(&self.results)) }?;
        self.list(f, Function::BODY, Function::RETURN)?;
        writeln!(f, "}}")
    }

    /// Adds each function that this one reaches, after those that it calls.
    pub(super) fn add_callees<'a>(&'a self, callees: &mut Vec<&'a Function>) {
        for inst in &self.insts {
            if let Op::Call(Callee::Function(callee)) = &inst.op
                && !callees.iter().any(|&known| std::ptr::eq(known, &**callee))
            {
                callee.add_callees(callees);
                callees.push(callee);
            }
        }
    }
}

/// The function, after those that it calls.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut callees = Vec::new();
        self.add_callees(&mut callees);
        callees.into_iter().chain([self]).try_for_each(|function| function.list_alone(f))
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (position, fault) in self.faults.iter().enumerate() {
            writeln!(f, "fault {}: {:?} {}", position + 1, fault.class, message(&fault.message))?;
        }
        for (position, print) in self.prints.iter().enumerate() {
            writeln!(f, "print {position}: {}", message(&print.pieces))?;
        }
        for (position, libm) in self.libm.iter().enumerate() {
            writeln!(f, "libm {position}: {}", libm.symbol())?;
        }
        for (position, routine) in self.routines.iter().enumerate() {
            let (wide, task) = (if routine.is_wide { "wide " } else { "" }, if routine.is_task { "task " } else { "" });
            write!(f, "routine {position}: {wide}{task}{}", routine.function)?;
        }
        Ok(())
    }
}
