//! Converts Prism's expressions to the tree.

use std::sync::Arc;

use num_bigint::{BigInt, Sign};
use ruby_prism::{self as prism, ArgumentsNode, ConstantId, Node as Prism, StatementsNode};
use rustc_hash::FxHashMap;

use super::{Call, Jumps, Kind, Node, Target, TargetKind, Update, Variable, When};
use crate::source::Span;
use crate::{Name, limits};

type Keywords = Vec<(Name, Node)>;

pub struct Converter {
    encoding: Option<Arc<str>>,
    /// How many bytes were put before the source.
    shift: u32,
    depth: usize,
    pub locals: Vec<Name>,
    pub assigned: Vec<Variable>,
    pub jumps: Jumps<bool>,
    pub scopes: Vec<FxHashMap<Name, usize>>,
}

pub fn span(location: &prism::Location<'_>) -> Span {
    Span { start: location.start(), end: location.end() }
}

fn integer(value: &prism::Integer<'_>) -> BigInt {
    let (negative, digits) = value.to_u32_digits();
    BigInt::from_slice(if negative { Sign::Minus } else { Sign::Plus }, digits)
}

/// Returns the first arm whose accessor takes the node.
macro_rules! cases {
    ($node:ident: $($accessor:ident($bound:pat) => $arm:expr,)*) => {
        $(if let Some($bound) = $node.$accessor() {
            return Some($arm);
        })*
    };
}

impl Converter {
    pub fn new(encoding: Option<Arc<str>>, shift: u32) -> Converter {
        Converter {
            encoding,
            shift,
            depth: 0,
            locals: Vec::new(),
            assigned: Vec::new(),
            jumps: Jumps::default(),
            scopes: Vec::new(),
        }
    }

    pub fn span(&self, node: &Prism<'_>) -> Span {
        let Span { start, end } = span(&node.location());
        Span { start: start.saturating_sub(self.shift), end: end.saturating_sub(self.shift) }
    }

    pub fn name(&self, name: &ConstantId<'_>) -> Name {
        self.text(name.as_slice())
    }

    pub fn text(&self, bytes: &[u8]) -> Name {
        Name::new(bytes, self.encoding.as_ref())
    }

    /// Converts something one level further in, or gives the reason why not.
    pub fn deeper<T>(&mut self, convert: impl FnOnce(&mut Converter) -> T) -> Result<T, String> {
        if self.depth == limits::NESTING {
            return Err(format!("the code is nested more than {} deep", limits::NESTING));
        }
        self.depth += 1;
        let converted = convert(self);
        self.depth -= 1;
        Ok(converted)
    }

    pub fn node(&mut self, node: &Prism<'_>) -> Node {
        if let Some(only) = Converter::only_member(node)
            && let Ok(converted) = self.deeper(|this| this.node(&only))
        {
            return converted;
        }
        let kind = self.deeper(|this| {
            let kind = this.operation(node).or_else(|| this.leaf(node)).or_else(|| this.assignment(node));
            kind.or_else(|| this.control(node)).unwrap_or_else(|| Kind::Unsupported(Converter::reason(node)))
        });
        Node { kind: kind.unwrap_or_else(Kind::Unsupported), span: self.span(node) }
    }

    /// What a node that only groups has in it, if that is one thing.
    fn only_member<'pr>(node: &Prism<'pr>) -> Option<Prism<'pr>> {
        let single =
            |statements: StatementsNode<'pr>| statements.body().first().filter(|_| statements.body().len() == 1);
        cases! { node:
            as_statements_node(statements) => single(statements)?,
            as_parentheses_node(parentheses) => parentheses.body()?,
            as_else_node(otherwise) => otherwise.statements()?.as_node(),
            as_embedded_statements_node(embedded) => embedded.statements()?.as_node(),
            as_embedded_variable_node(embedded) => embedded.variable(),
            as_implicit_node(implicit) => implicit.value(),
        }
        let begin = node.as_begin_node()?;
        begin
            .statements()
            .filter(|_| begin.rescue_clause().is_none() && begin.ensure_clause().is_none())
            .map(|it| it.as_node())
    }

    /// A body that may be empty.
    pub fn body(&mut self, body: Option<Prism<'_>>, span: Span) -> Node {
        body.map_or(Node { kind: Kind::Sequence(Vec::new()), span }, |body| self.node(&body))
    }

    fn boxed(&mut self, node: &Prism<'_>) -> Box<Node> {
        Box::new(self.node(node))
    }

    fn optional(&mut self, node: Option<Prism<'_>>) -> Option<Box<Node>> {
        node.map(|node| self.boxed(&node))
    }

    fn statements(&mut self, statements: Option<StatementsNode<'_>>, around: &Prism<'_>) -> Node {
        self.body(statements.map(|statements| statements.as_node()), self.span(around))
    }

    fn nodes(&mut self, list: &prism::NodeList<'_>) -> Vec<Node> {
        list.iter().map(|node| self.node(&node)).collect()
    }

    pub fn arguments(&mut self, arguments: Option<ArgumentsNode<'_>>) -> Vec<Node> {
        arguments.map(|arguments| self.nodes(&arguments.arguments())).unwrap_or_default()
    }

    fn leaf(&mut self, node: &Prism<'_>) -> Option<Kind> {
        cases! { node:
            as_local_variable_read_node(it) => Kind::Variable(self.local(self.name(&it.name()), it.depth())),
            as_integer_node(it) => Kind::Integer(integer(&it.value())),
            as_float_node(it) => Kind::Float(it.value()),
            as_instance_variable_read_node(it) => Kind::Variable(Variable::Instance(self.name(&it.name()))),
            as_it_local_variable_read_node(_) => Kind::Variable(self.local("it".into(), 0)),
            as_constant_read_node(it) => Kind::Constant(self.name(&it.name())),
            as_constant_path_node(it) => Kind::ConstantIn(self.optional(it.parent()), self.name(&it.name()?)),
            as_nil_node(_) => Kind::Nil,
            as_true_node(_) => Kind::Boolean(true),
            as_false_node(_) => Kind::Boolean(false),
            as_self_node(_) => Kind::Receiver,
            as_rational_node(it) => Kind::Rational(integer(&it.numerator()), integer(&it.denominator())),
            as_imaginary_node(it) => Kind::Imaginary(self.boxed(&it.numeric())),
            as_symbol_node(it) => Kind::Symbol(self.text(it.unescaped())),
            as_string_node(it) => {
                let encoding = self.encoding.as_ref().filter(|_| !it.is_forced_utf8_encoding());
                Kind::String(Name::new(it.unescaped(), encoding))
            },
        }
        None
    }

    fn operation(&mut self, node: &Prism<'_>) -> Option<Kind> {
        cases! { node:
            as_call_node(it) => self.call(&it),
            as_array_node(it) => Kind::List(self.nodes(&it.elements())),
            as_splat_node(it) => Kind::Splat(self.boxed(&it.expression()?)),
            as_range_node(it) => Kind::Range {
                from: self.optional(it.left()),
                to: self.optional(it.right()),
                exclusive: it.is_exclude_end(),
            },
            as_interpolated_string_node(it) => Kind::Interpolation(self.nodes(&it.parts())),
            as_lambda_node(_) => Kind::Lambda(self.code(node, false)),
            as_forwarding_super_node(it) => Kind::Super(it.block().is_none().then_some(None)?),
            as_super_node(it) => {
                let (arguments, keywords) = self.arguments_and_keywords(it.arguments()).filter(|_| it.block().is_none())?;
                Kind::Super(Some(Box::new(Call { receiver: None, name: "super".into(), is_safe: false, arguments, keywords, block: None })))
            },
            as_yield_node(it) => Kind::Yield(self.arguments(it.arguments())),
        }
        None
    }

    fn call(&mut self, node: &prism::CallNode<'_>) -> Kind {
        let is_safe = node.is_safe_navigation();
        if is_safe && node.is_attribute_write() {
            return Kind::Unsupported(
                "an assignment through `&.` is not in the kernel language; test for nil with `if`".into(),
            );
        }
        let (receiver, name) = (node.receiver().map(|receiver| self.node(&receiver)), self.name(&node.name()));
        let Some((mut arguments, keywords)) = self.arguments_and_keywords(node.arguments()) else {
            return Kind::Unsupported("keyword arguments are written out, as in `name: value`".into());
        };
        let block = node.block().map(|block| self.block(&block, name.as_str() == "lambda"));
        match (receiver, arguments.pop_if(|_| node.is_attribute_write())) {
            (Some(receiver), Some(value)) => {
                let end = node.closing_loc().or(node.message_loc()).map_or(0, |it| it.end().saturating_sub(self.shift));
                let span = Span { start: receiver.span.start, end };
                let kind = match name.as_str() {
                    "[]=" => TargetKind::Index(receiver, arguments),
                    _ => TargetKind::Attribute(receiver, self.attribute(&node.name())),
                };
                Kind::Assign(Box::new(Target { kind, span }), Box::new(value))
            }
            (receiver, _) => Kind::Call(Box::new(Call { receiver, name, is_safe, arguments, keywords, block })),
        }
    }

    fn arguments_and_keywords(&mut self, all: Option<ArgumentsNode<'_>>) -> Option<(Vec<Node>, Keywords)> {
        let mut listed: Vec<_> = all.iter().flat_map(|all| all.arguments().iter()).collect();
        let pairs = listed.pop_if(|last| last.as_keyword_hash_node().is_some());
        let arguments = listed.iter().map(|argument| self.node(argument)).collect();
        Some((arguments, pairs.map_or(Some(Vec::new()), |pairs| self.keywords(&pairs))?))
    }

    fn block(&mut self, node: &Prism<'_>, given_to_lambda: bool) -> Node {
        let kind = match node.as_block_argument_node().map(|argument| argument.expression()) {
            Some(Some(expression)) => return self.node(&expression),
            Some(None) => Kind::Unsupported("a bare `&` is not in the kernel language; name the block".into()),
            None => Kind::Lambda(self.code(node, given_to_lambda)),
        };
        Node { kind, span: self.span(node) }
    }

    fn keywords(&mut self, pairs: &Prism<'_>) -> Option<Keywords> {
        let pair = |node: Prism<'_>| {
            let pair = node.as_assoc_node()?;
            Some((self.text(pair.key().as_symbol_node()?.unescaped()), self.node(&pair.value())))
        };
        pairs.as_keyword_hash_node()?.elements().iter().map(pair).collect()
    }

    fn assignment(&mut self, node: &Prism<'_>) -> Option<Kind> {
        let (kind, update, value) = self.assignment_parts(node)?;
        self.note_assignment(&kind);
        let whole = self.span(node);
        let before = &node.location().as_slice()[..(self.span(&value).start - whole.start) as usize];
        let length = before.iter().rposition(|byte| !b" \t\r\n\\=+-*/%&|^<>".contains(byte)).map_or(0, |last| last + 1);
        let target = Box::new(Target { kind, span: Span { start: whole.start, end: whole.start + length as u32 } });
        Some(match update {
            Some(update) => Kind::Update(target, update, self.boxed(&value)),
            None => Kind::Assign(target, self.boxed(&value)),
        })
    }

    fn assignment_parts<'pr>(&mut self, node: &Prism<'pr>) -> Option<(TargetKind, Option<Update>, Prism<'pr>)> {
        macro_rules! updates {
            ($it:ident => $target:expr, $operator:ident, $or:ident, $and:ident $(, $plain:ident)?) => {
                cases! { node:
                    $($plain($it) => ($target, None, $it.value()),)?
                    $operator($it) => ($target, Some(Update::Operator(self.name(&$it.binary_operator()))), $it.value()),
                    $or($it) => ($target, Some(Update::Or), $it.value()),
                    $and($it) => ($target, Some(Update::And), $it.value()),
                }
            };
        }
        updates!(it => TargetKind::Variable(self.local(self.name(&it.name()), it.depth())),
            as_local_variable_operator_write_node, as_local_variable_or_write_node, as_local_variable_and_write_node,
            as_local_variable_write_node);
        updates!(it => TargetKind::Index(self.node(&it.receiver()?), self.arguments(it.arguments())),
            as_index_operator_write_node, as_index_or_write_node, as_index_and_write_node);
        updates!(it => TargetKind::Variable(Variable::Instance(self.name(&it.name()))),
            as_instance_variable_operator_write_node, as_instance_variable_or_write_node,
            as_instance_variable_and_write_node, as_instance_variable_write_node);
        updates!(it => TargetKind::Attribute(self.node(&it.receiver()?), self.name(&it.read_name())),
            as_call_operator_write_node, as_call_or_write_node, as_call_and_write_node);
        let several = node.as_multi_write_node()?;
        Some((self.several(&several.lefts(), several.rest().is_some()), None, several.value()))
    }

    fn control(&mut self, node: &Prism<'_>) -> Option<Kind> {
        cases! { node:
            as_statements_node(it) => Kind::Sequence(self.nodes(&it.body())),
            as_if_node(it) => Kind::If {
                condition: self.boxed(&it.predicate()),
                then: Some(Box::new(self.statements(it.statements(), node))),
                otherwise: self.optional(it.subsequent()),
            },
            as_unless_node(it) => Kind::If {
                condition: self.boxed(&it.predicate()),
                otherwise: Some(Box::new(self.statements(it.statements(), node))),
                then: self.optional(it.else_clause().map(|clause| clause.as_node())),
            },
            as_else_node(_) => Kind::Sequence(Vec::new()),
            as_parentheses_node(_) => Kind::Nil,
            as_case_node(it) => Kind::Case {
                subject: self.optional(it.predicate()),
                arms: it.conditions().iter().filter_map(|arm| self.when(&arm)).collect(),
                otherwise: self.optional(it.else_clause().map(|clause| clause.as_node())),
            },
            as_and_node(it) => Kind::And(self.boxed(&it.left()), self.boxed(&it.right())),
            as_or_node(it) => Kind::Or(self.boxed(&it.left()), self.boxed(&it.right())),
            as_while_node(it) => self.repeat(node, (!it.is_begin_modifier()).then(|| it.predicate())?, true, it.statements()),
            as_until_node(it) => self.repeat(node, (!it.is_begin_modifier()).then(|| it.predicate())?, false, it.statements()),
            as_break_node(it) => Kind::Break(self.jump(|jumps| &mut jumps.out, it.arguments())),
            as_next_node(it) => Kind::Next(self.jump(|jumps| &mut jumps.next, it.arguments())),
            as_return_node(it) => Kind::Return(self.jump(|jumps| &mut jumps.back, it.arguments())),
        }
        None
    }

    fn when(&mut self, node: &Prism<'_>) -> Option<When> {
        let arm = node.as_when_node()?;
        Some(When { patterns: self.nodes(&arm.conditions()), body: self.statements(arm.statements(), node) })
    }

    fn repeat(
        &mut self,
        node: &Prism<'_>,
        condition: Prism<'_>,
        going: bool,
        body: Option<StatementsNode<'_>>,
    ) -> Kind {
        let ((condition, body), does) = self.noting(true, |this| (this.boxed(&condition), this.statements(body, node)));
        Kind::While { condition, going, body: Box::new(body), does }
    }

    /// Notes a jump, and converts what it carries. Several values make a list.
    fn jump(
        &mut self,
        way: fn(&mut Jumps<bool>) -> &mut bool,
        arguments: Option<ArgumentsNode<'_>>,
    ) -> Option<Box<Node>> {
        *way(&mut self.jumps) = true;
        let span = self.span(&arguments.as_ref()?.as_node());
        let mut values = self.arguments(arguments);
        Some(Box::new(if values.len() == 1 { values.remove(0) } else { Node { kind: Kind::List(values), span } }))
    }

    /// Why a node is outside the language.
    pub fn reason(node: &Prism<'_>) -> String {
        use Prism::*;
        let (construct, advice) = match node {
            ForNode { .. } => ("`for`", "write `(a...b).each { |j| ... }`"),
            WhileNode { .. } => ("`begin ... end while`", "write `loop do ... break unless condition end`"),
            UntilNode { .. } => ("`begin ... end until`", "write `loop do ... break if condition end`"),
            BeginNode { .. } | RescueModifierNode { .. } => ("`rescue` or `ensure`", "put it round the kernel"),
            DefNode { .. } => ("a method definition", "define the method outside the block, and call it"),
            HashNode { .. } | KeywordHashNode { .. } => ("a Hash literal", "make the Hash outside the block"),
            CaseMatchNode { .. } | MatchPredicateNode { .. } | MatchRequiredNode { .. } => {
                ("pattern matching", "write `case ... when`")
            }
            SuperNode { .. } | ForwardingSuperNode { .. } => {
                ("`super` with a block", "give the inherited method a name of its own")
            }
            GlobalVariableReadNode { .. }
            | GlobalVariableWriteNode { .. }
            | GlobalVariableOperatorWriteNode { .. }
            | GlobalVariableTargetNode { .. } => ("a global variable", "copy it to a local outside the block"),
            ClassVariableReadNode { .. }
            | ClassVariableWriteNode { .. }
            | ClassVariableOperatorWriteNode { .. }
            | ClassVariableTargetNode { .. } => ("a class variable", "copy it to a local outside the block"),
            _ => {
                let text = node.location().as_slice();
                let word = text.split(u8::is_ascii_whitespace).next().unwrap_or_default();
                return format!(
                    "`{}` is not in the kernel language",
                    String::from_utf8_lossy(&word[..word.len().min(40)])
                );
            }
        };
        format!("{construct} is not in the kernel language; {advice}")
    }
}
