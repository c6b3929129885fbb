//! Turns the tree into typed IR, in one forward walk that knows the type of everything it meets.
//!
//! | Modules | Their job |
//! |---|---|
//! | `entries` | The loops that each entry point puts round the block |
//! | `eval`, `calls`, `conditionals`, `assign` | One syntactic form after another |
//! | `number`, `value`, `convert`, `choices` | What an expression gives, and its conversions |
//! | `context`, `join`, `paths`, `loops` | Locals, and their types where paths meet |
//! | `world`, `names`, `supplies`, `variables`, `invariants` | What lies outside the block, and stays the same in it |
//! | `arithmetic`, `exact`, `compare`, `number_methods`, `integer_methods`, `math` | Numbers |
//! | `cells`, `array_methods`, `views`, `local_arrays` | CArrays and pointers |
//! | `lists`, `list_methods`, `pools` | Ruby's Arrays |
//! | `sequences`, `walks`, `enumerable`, `reductions` | Ranges and the methods that walk them |
//! | `helpers`, `functions`, `builtins`, `messages` | Ruby's methods, C functions, and `Kernel`'s own |

mod arithmetic;
mod array_methods;
mod assign;
mod builtins;
mod calls;
mod cells;
mod choices;
mod compare;
mod conditionals;
mod context;
mod convert;
mod entries;
mod enumerable;
mod eval;
mod exact;
mod functions;
mod helpers;
mod integer_methods;
mod invariants;
mod join;
mod list_methods;
mod lists;
mod local_arrays;
mod loops;
mod math;
mod messages;
mod names;
mod number;
mod number_methods;
mod paths;
mod pools;
mod reductions;
mod sequences;
mod supplies;
mod value;
mod variables;
mod views;
mod walks;
mod world;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use carray_jit_ir::{Builder, Site, Value};
use rustc_hash::FxHashMap;

use self::context::{Caller, Context, Frame, Locals, Slot};
use self::entries::Setting;
use self::loops::SettledLoops;
use self::paths::Landing;
use self::pools::Pool;
use self::supplies::Supplies;
use self::value::{Birthplace, Val};
use self::walks::Touch;
use self::world::World;
use crate::source::{Span, Text};
use crate::{Definition, Entry, Host, Kernel, Name, Ref, Refusal};

/// Compiles a block for an entry point.
pub fn compile(block: &Definition, entry: &Entry, host: &mut dyn Host) -> Result<Kernel, Refusal> {
    let mut world = World::new(host);
    loop {
        let outcome = Lower::new(block, entry, &mut world).kernel();
        world.pretends = false;
        if !std::mem::take(&mut world.stale) {
            return outcome.map(|kernel| Kernel { questions: world.questions, ..kernel });
        }
    }
}

/// Why compiling does not go on to what follows.
enum Stop {
    /// Control has left, by a jump or a failure.
    Left,
    Refused(Box<Refusal>),
}

type Flow<T> = Result<T, Stop>;

/// What becomes of an expression's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Want {
    Value,
    /// It is dropped, so the expression has to do something.
    Effect,
    /// It is the result of a helper, which its caller drops.
    Nothing,
}

impl Want {
    /// What is wanted of a helper's last statement.
    fn of_helper(self) -> Want {
        if self == Want::Value { self } else { Want::Nothing }
    }
}

/// One attempt at a kernel.
struct Lower<'w, 'h> {
    b: Builder,
    world: &'w mut World<'h>,
    entry: &'w Entry,
    setting: Setting,
    supplies: Supplies,
    captures: FxHashMap<Ref, Val>,
    pools: FxHashMap<Birthplace, Pool>,

    context: Context,
    /// The expression that is being compiled.
    span: Span,
    callers: Vec<Caller>,
    depth: usize,
    locals: Locals,
    /// Outer names that are the block's own.
    own_slots: FxHashMap<Name, Slot>,

    landings: Vec<Landing>,
    landing_count: u32,
    loop_depth: usize,
    settled_loops: SettledLoops,
    /// How many conditions there are around the code.
    conditions: usize,
    /// Whether one of them was decided by a missing value.
    control: Option<Value>,
    raises: usize,

    /// A count of the things done, by which a statement that does nothing shows.
    work: usize,
    /// Whether the kernel does anything that outlasts it, or might with other settings.
    is_useful: bool,
    /// What has been read and written, while a chain of enumerables is being checked.
    touches: Option<Vec<(Touch, bool)>>,
    /// A refusal that stands unless a loop around it is compiled again with other types.
    deferred: Option<Box<Refusal>>,
}

impl<'w, 'h> Lower<'w, 'h> {
    fn new(block: &Definition, entry: &'w Entry, world: &'w mut World<'h>) -> Lower<'w, 'h> {
        let name = entry.prototype().and_then(|prototype| prototype.name.as_deref());
        Lower {
            b: Builder::new(name.unwrap_or(entry.name())),
            world,
            entry,
            setting: Setting::default(),
            supplies: Supplies::default(),
            captures: FxHashMap::default(),
            pools: FxHashMap::default(),
            context: Context::new(Frame {
                definition: block.clone(),
                scope: Ref::BLOCK,
                receiver: None,
                number: None,
                block: None,
            }),
            span: block.0.code.span,
            callers: Vec::new(),
            depth: 0,
            locals: Locals::default(),
            own_slots: FxHashMap::default(),
            landings: Vec::new(),
            landing_count: 0,
            loop_depth: 0,
            settled_loops: SettledLoops::default(),
            conditions: 0,
            control: None,
            raises: 0,
            work: 0,
            is_useful: false,
            touches: None,
            deferred: None,
        }
    }

    fn text(&self) -> &Text {
        &self.context.frame.definition.0.text
    }

    /// The expression that is being compiled, as it was written.
    fn quoted(&self) -> String {
        format!("`{}`", self.text().quote(self.span))
    }

    fn refusal(&self, reason: impl Into<String>) -> Box<Refusal> {
        let calls = self.callers.iter().rev().map(|caller| caller.frame.definition.0.text.position(caller.span));
        let mut calls: Vec<_> = calls.collect();
        calls.dedup();
        Box::new(Refusal { calls, ..Refusal::at(self.text().position(self.span), reason) })
    }

    /// Refuses the expression that is being compiled.
    fn refuse<T>(&self, reason: impl Into<String>) -> Flow<T> {
        Err(Stop::Refused(self.refusal(reason)))
    }

    /// Runs `compile` with `span` as the place of its messages.
    fn at<T>(&mut self, span: Span, compile: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.span, span);
        let compiled = compile(self);
        self.span = outer;
        compiled
    }

    /// Says that the instructions that follow are those of the expression that is being compiled.
    fn mark_site(&mut self) {
        let text = self.text();
        let (line, column) = text.line_and_column(self.span.start);
        let site =
            Site { file: text.source.file.clone(), line: line.max(0) as u32, column, text: text.quote(self.span) };
        self.b.set_site(Some(Arc::new(site)));
    }

    /// Names the expression that is being compiled, in the same way at each attempt.
    fn birthplace(&self) -> Birthplace {
        let mut hasher = DefaultHasher::new();
        self.callers.iter().for_each(|caller| (caller.frame.scope, caller.span).hash(&mut hasher));
        (self.context.frame.scope, self.span).hash(&mut hasher);
        Birthplace(hasher.finish())
    }
}
