//! Converts what declares and assigns variables: blocks, methods, parameters and targets.

use std::sync::Arc;

use ruby_prism::{self as prism, ConstantId, Node as Prism};

use super::convert::Converter;
use super::{Code, Doings, Form, Parameters, Target, TargetKind, Variable};
use crate::Name;

impl Converter {
    /// A block, lambda or `def`. A block that is `given_to_lambda` is a lambda.
    pub fn code(&mut self, node: &Prism<'_>, given_to_lambda: bool) -> Arc<Code> {
        let parts = (node.as_block_node().map(|block| (Form::Block, block.locals(), block.parameters(), block.body())))
            .or_else(|| node.as_lambda_node().map(|it| (Form::Lambda, it.locals(), it.parameters(), it.body())))
            .or_else(|| {
                let method = node.as_def_node()?;
                Some((Form::Method, method.locals(), method.parameters().map(|it| it.as_node()), method.body()))
            });
        let (form, names, parameters, body) = parts.expect("a block, lambda or def");
        let form = if form == Form::Block && given_to_lambda { Form::Lambda } else { form };
        let first = self.locals.len();
        let mut names: Vec<Name> = names.iter().map(|name| self.name(&name)).collect();
        names.extend(parameters.as_ref().and_then(Prism::as_it_parameters_node).map(|_| Name::from("it")));
        self.scopes.push(names.iter().cloned().zip(first..).collect());
        self.locals.extend(names);
        let locals = first..self.locals.len();
        let parameters = parameters.map(|parameters| self.parameters(&parameters)).unwrap_or_default();
        let span = self.span(node);
        let (body, does) = self.noting(form == Form::Block, |this| this.body(body, span));
        self.scopes.pop();
        Arc::new(Code { form, parameters, body, locals, does, span })
    }

    /// Converts something that has its own `next` and `break`, and notes what it does.
    pub fn noting<T>(&mut self, returns_through: bool, convert: impl FnOnce(&mut Converter) -> T) -> (T, Doings) {
        let (outer, first) = (std::mem::take(&mut self.jumps), self.assigned.len());
        let converted = convert(self);
        let jumps = std::mem::replace(&mut self.jumps, outer);
        self.jumps.back |= jumps.back && returns_through;
        (converted, Doings { assigned: first..self.assigned.len(), jumps })
    }

    pub fn note_assignment(&mut self, target: &TargetKind) {
        if let TargetKind::Variable(variable) = target {
            self.assigned.push(variable.clone());
        }
    }

    /// The local that lies `depth` scopes out.
    pub fn local(&self, name: Name, depth: u32) -> Variable {
        let slot = self.scopes.iter().rev().nth(depth as usize).and_then(|scope| scope.get(&name));
        slot.map_or(Variable::Outer(name), |&slot| Variable::Local(slot))
    }

    fn slot(&self, name: &ConstantId<'_>) -> Option<usize> {
        self.scopes.last()?.get(&self.name(name)).copied()
    }

    fn parameters(&mut self, node: &Prism<'_>) -> Parameters {
        let implicit: Vec<String> = match node.as_numbered_parameters_node() {
            Some(numbered) => (1..=numbered.maximum()).map(|number| format!("_{number}")).collect(),
            None => node.as_it_parameters_node().map(|_| "it".into()).into_iter().collect(),
        };
        if !implicit.is_empty() {
            let kind = |name: &String| TargetKind::Variable(self.local(name.as_str().into(), 0));
            let required = implicit.iter().map(|name| Target { kind: kind(name), span: self.span(node) }).collect();
            return Parameters { required, implicit: true, ..Parameters::default() };
        }
        let list = node.as_parameters_node().or_else(|| node.as_block_parameters_node()?.parameters());
        let Some(list) = list else { return Parameters::default() };
        self.parameter_list(&list).unwrap_or(Parameters { unsupported: Some(self.span(node)), ..Parameters::default() })
    }

    fn parameter_list(&mut self, list: &prism::ParametersNode<'_>) -> Option<Parameters> {
        let mut parameters = Parameters::default();
        parameters.required.extend(list.requireds().iter().map(|node| self.target(&node)));
        for node in &list.optionals() {
            let optional = node.as_optional_parameter_node()?;
            parameters.optional.push((self.slot(&optional.name())?, self.node(&optional.value())));
        }
        for node in &list.keywords() {
            parameters.keywords.push(match node.as_optional_keyword_parameter_node() {
                Some(optional) => (self.slot(&optional.name())?, Some(self.node(&optional.value()))),
                None => (self.slot(&node.as_required_keyword_parameter_node()?.name())?, None),
            });
        }
        if let Some(rest) = list.rest() {
            parameters.rest = Some(self.slot(&rest.as_rest_parameter_node()?.name()?)?);
        }
        if let Some(block) = list.block() {
            parameters.block = Some(self.slot(&block.as_block_parameter_node()?.name()?)?);
        }
        (list.posts().is_empty() && list.keyword_rest().is_none()).then_some(parameters)
    }

    pub fn target(&mut self, node: &Prism<'_>) -> Target {
        let kind = if let Some(local) = node.as_local_variable_target_node() {
            TargetKind::Variable(self.local(self.name(&local.name()), local.depth()))
        } else if let Some(parameter) = node.as_required_parameter_node() {
            TargetKind::Variable(self.local(self.name(&parameter.name()), 0))
        } else if let Some(instance) = node.as_instance_variable_target_node() {
            TargetKind::Variable(Variable::Instance(self.name(&instance.name())))
        } else if let Some(index) = node.as_index_target_node() {
            TargetKind::Index(self.node(&index.receiver()), self.arguments(index.arguments()))
        } else if let Some(call) = node.as_call_target_node() {
            TargetKind::Attribute(self.node(&call.receiver()), self.attribute(&call.name()))
        } else if let Some(several) = node.as_multi_target_node() {
            self.several(&several.lefts(), several.rest().is_some())
        } else {
            TargetKind::Unsupported(Converter::reason(node))
        };
        self.note_assignment(&kind);
        Target { kind, span: self.span(node) }
    }

    pub fn several(&mut self, targets: &prism::NodeList<'_>, has_rest: bool) -> TargetKind {
        if has_rest {
            return TargetKind::Unsupported("a splat cannot be assigned; name each target".into());
        }
        let nested = self.deeper(|this| targets.iter().map(|target| this.target(&target)).collect());
        nested.map_or_else(TargetKind::Unsupported, TargetKind::Several)
    }

    /// The name of a writer, without its `=`.
    pub fn attribute(&self, writer: &ConstantId<'_>) -> Name {
        self.text(writer.as_slice().strip_suffix(b"=").unwrap_or(writer.as_slice()))
    }
}
