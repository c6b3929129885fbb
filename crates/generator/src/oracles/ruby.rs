//! Plain Ruby as an oracle: one process runs `oracle.rb`, and is sent each program with its memory.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use carray_jit::frontend::{Border, Datum, Entry, StencilOutput};

use super::{Oracle, Trial};
use crate::case::{Case, Outcome, RESULT};
use crate::program::{HelperKind, View, literal};

/// Larger programs take Ruby too long.
const MOST_CELLS: usize = 2_500;

pub struct Ruby(Child);

impl Ruby {
    pub fn start() -> io::Result<Ruby> {
        let mut command = Command::new(std::env::var("RUBY").unwrap_or("ruby".into()));
        command.args(["--disable-gems", "-W0", "-e", include_str!("oracle.rb")]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map(Ruby)
    }

    pub(super) fn check(&self, trial: &mut Trial) {
        let [n, m] = trial.case.program.sizes;
        let Some(script) = script(&trial.case).filter(|_| trial.is_plain_call() && n * m.max(1) <= MOST_CELLS) else {
            return;
        };
        if let Some(got) = self.run(&script, &trial.case.blocks).transpose() {
            trial.mark("run by Ruby", true);
            trial.compare(Oracle::Ruby, "plain Ruby", got.map_err(|error| error.to_string()));
        }
    }

    /// `None` where Ruby has no answer.
    fn run(&self, script: &str, blocks: &[Vec<u8>]) -> io::Result<Option<Outcome>> {
        let (mut input, output) = self.pipes()?;
        let sizes: Vec<_> = blocks.iter().map(|block| block.len().to_string()).collect();
        writeln!(input, "{} {}", script.len(), sizes.join(" "))?;
        input.write_all(&[script.as_bytes(), &blocks.concat()].concat())?;

        let (mut output, mut line, mut blocks) = (BufReader::new(output), String::new(), blocks.to_vec());
        output.read_line(&mut line)?;
        blocks.iter_mut().try_for_each(|block| output.read_exact(block))?;
        let mut fields = line.trim_end().split('\t');
        let exception = fields.next().filter(|name| *name != "-").map(String::from);
        let outcome = Outcome { exception, blocks, variables: fields.map(read_variable).collect() };
        Ok(Some(outcome).filter(|outcome| outcome.exception.as_deref() != Some("NoAnswer")))
    }

    fn pipes(&self) -> io::Result<(std::fs::File, std::fs::File)> {
        use std::os::fd::AsFd;
        let (input, output) = self.0.stdin.as_ref().zip(self.0.stdout.as_ref()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((input.as_fd().try_clone_to_owned()?.into(), output.as_fd().try_clone_to_owned()?.into()))
    }
}

impl Drop for Ruby {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn read_variable(text: &str) -> Datum {
    let real = |text: &str| text.parse().unwrap_or(f64::NAN);
    match (text.parse(), text.parse(), text.split_once(' ')) {
        (Ok(integer), ..) => Datum::Integer(integer),
        (_, Ok(truth), _) => Datum::Boolean(truth),
        (.., Some((first, second))) => Datum::Complex(real(first), real(second)),
        _ => Datum::Real(real(text)),
    }
}

/// The Ruby that makes the call and answers the caller's variables.
fn script(case: &Case) -> Option<String> {
    let program = &case.program;
    let mut script = format!("n, m = {:?}\nat = []\n", program.sizes);
    for (array, View { offset, lengths, strides, .. }) in program.arrays.iter().zip(&case.views) {
        let element = program.roots[array.root].element.name();
        script += &format!("{} = view({}, :{element}, {offset}, {lengths:?}, {strides:?})\n", array.name, array.root);
    }
    for number in program.numbers.iter().filter(|number| !number.name.starts_with(char::is_uppercase)) {
        script += &format!("{} = {}\n", number.name, literal(number.value));
    }
    for (name, members) in &program.tables {
        script += &format!("{name} = {members:?}\n");
    }
    for helper in &program.helpers {
        let named = if helper.kind == HelperKind::Method { String::new() } else { format!("{} = ", helper.name) };
        script += &format!("{named}{}\n", helper.text(&helper.code.body.ruby_text()));
    }
    let variables: Vec<_> = case.variable_names().collect();
    Some(format!("{script}[attempt do\n{}\nend, {}]", loops(case)?, variables.join(", ")))
}

fn loops(case: &Case) -> Option<String> {
    let program = &case.program;
    let (body, parameters) = (program.block.body.ruby_text(), &program.block.parameters);
    let given = |position: usize| &program.arrays[program.given[position]].name;
    let over_extents = |body: String| {
        program.extents.iter().zip(parameters).rev().fold(body, |body, (extent, index)| {
            let (start, count) = extent.start_and_count(program.sizes);
            format!("{start}.step(by: {}).first({count}).each do |{index}|\n{body}\nend", extent.step)
        })
    };
    let over_cells = |shape: &[usize], body: String| format!("each_cell({shape:?}, at) do\n{body}\nend");
    Some(match program.entry {
        Entry::For { reassociate: false, .. } => over_extents(body),
        Entry::Init { reassociate: false } => {
            over_extents(format!("{}[{}] = ({body})", given(0), parameters.join(", ")))
        }
        Entry::Each => over_cells(&case.walked_shape(), body),
        Entry::Map => over_cells(&case.walked_shape(), format!("{RESULT}[*at] = ({body})")),
        Entry::Stencil { windows, border: border @ (Border::Zero | Border::Clamp | Border::Wrap), output } => {
            let target = if output == StencilOutput::Into { given(windows.into()) } else { RESULT };
            let opened: String =
                parameters.iter().map(|name| format!("{name} = {name}.window(:{border:?}, at)\n")).collect();
            opened + &over_cells(&case.views[0].lengths, format!("{target}[*at] = ({body})"))
        }
        Entry::Contract { reassociate: false, .. } => {
            let free = if parameters.len() > 1 { parameters[..parameters.len() - 1].join(", ") } else { "0".into() };
            format!("{RESULT}.clear\n{}", over_extents(format!("{RESULT}[{free}] += ({body})")))
        }
        _ => return None,
    })
}
