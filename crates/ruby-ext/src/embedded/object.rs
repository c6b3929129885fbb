//! The Ruby object of an array: a view, and the objects that it came from.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use magnus::rb_sys::AsRawValue;
use magnus::typed_data::DataTypeBuilder;
use magnus::value::Opaque;
use magnus::{DataType, DataTypeFunctions, IntoValue, RClass, Ruby, TryConvert, TypedData, Value, gc, prelude::*};

use super::cells::{View, report_growth};
use super::compute::Formula;
use super::errors::{Result, frozen_error, ruby, runtime_error, type_error};
use super::known::known;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Entity,
    Scalar,
    /// The CScalar that `coerce` makes of a number, which operators still treat as a number.
    Coerced,
    View,
    /// What `shift` answers, which a plan can read through.
    Shifted,
    /// What `lazy` answers, or an expression.
    Lazy,
}

impl Kind {
    fn is_scalar(self) -> bool {
        matches!(self, Kind::Scalar | Kind::Coerced)
    }
}

pub struct Contents {
    pub view: View,
    pub kind: Kind,
    /// No store is allowed, whatever is frozen.
    pub locked: bool,
    /// What must live as long as this: the array that it is a view of, or the lender of its memory.
    parent: Option<Opaque<Value>>,
    /// `None` if the array is its own root.
    root: Option<Opaque<Value>>,
    /// Set on a root, so that other stores need not look at every parent.
    has_frozen_view: AtomicBool,
    formula: Option<Arc<Formula>>,
}

impl Contents {
    #[inline]
    pub fn new(view: View, kind: Kind) -> Contents {
        Contents {
            view,
            kind,
            locked: false,
            parent: None,
            root: None,
            has_frozen_view: AtomicBool::new(false),
            formula: None,
        }
    }

    #[inline]
    pub fn entity(view: View) -> Contents {
        Contents::new(view, Kind::Entity)
    }

    pub fn expression(formula: Arc<Formula>, view: View) -> Contents {
        Contents { formula: Some(formula), locked: true, ..Contents::new(view, Kind::Lazy) }
    }

    pub fn of_kind(self, kind: Kind) -> Contents {
        Contents { kind, ..self }
    }

    pub fn keeping(self, parent: Value) -> Contents {
        Contents { parent: Some(parent.into()), ..self }
    }

    pub fn locked_if(self, locked: bool) -> Contents {
        Contents { locked: self.locked || locked, ..self }
    }

    /// Another view that shares this one's ancestry.
    pub fn sibling(&self) -> Contents {
        Contents {
            locked: self.locked,
            parent: self.parent,
            root: self.root,
            formula: self.formula.clone(),
            ..Contents::new(self.view.clone(), self.kind)
        }
    }

    fn references(&self) -> impl Iterator<Item = Opaque<Value>> {
        let operands = self.formula.iter().flat_map(|formula| formula.arrays()).map(|array| array.value.into());
        self.parent.into_iter().chain(self.root).chain(operands)
    }
}

impl IntoValue for Contents {
    #[inline]
    fn into_value_with(self, ruby: &Ruby) -> Value {
        let class = if self.kind.is_scalar() { known().cscalar() } else { known().carray() };
        let value = ruby.wrap_as(Slot(OnceLock::from(self)), class).as_value();
        report_growth();
        value
    }
}

/// What a Ruby object wraps: nothing after `allocate`, and then the same contents for life.
#[derive(Default)]
pub struct Slot(OnceLock<Contents>);

impl DataTypeFunctions for Slot {
    fn mark(&self, marker: &gc::Marker) {
        self.0.get().into_iter().flat_map(Contents::references).for_each(|value| marker.mark(value));
    }

    fn size(&self) -> usize {
        let owner = self.0.get().filter(|contents| contents.root.is_none());
        size_of::<Slot>() + owner.map_or(0, |contents| contents.view.values.owned_bytes())
    }
}

// SAFETY: the class is the one that wraps slots, and the data type is used for nothing else.
unsafe impl TypedData for Slot {
    fn class(_: &Ruby) -> RClass {
        known().carray()
    }

    fn data_type() -> &'static DataType {
        static DATA_TYPE: DataType = DataTypeBuilder::<Slot>::new(c"CArray")
            .mark()
            .size()
            .free_immediately()
            .wb_protected()
            .frozen_shareable()
            .build();
        &DATA_TYPE
    }
}

impl Slot {
    /// Several times faster than magnus's conversion, which guards against an exception.
    #[inline]
    fn of(value: Value) -> Option<&'static Slot> {
        let raw = value.as_raw();
        // SAFETY: the object's data is read only once it is known to be a slot, which lives as long as the object.
        unsafe {
            let is_slot = rb_sys::RB_TYPE_P(raw, rb_sys::ruby_value_type::RUBY_T_DATA)
                && rb_sys::RTYPEDDATA_P(raw)
                && std::ptr::addr_eq(rb_sys::RTYPEDDATA_TYPE(raw), Slot::data_type());
            is_slot.then(|| &*rb_sys::RTYPEDDATA_GET_DATA(raw).cast::<Slot>())
        }
    }

    /// Fills an object that `allocate` made.
    pub fn initialize(value: Value, contents: Contents) -> Result<()> {
        value.check_frozen()?;
        let slot = Slot::of(value).filter(|slot| slot.0.set(contents).is_ok());
        let contents =
            slot.and_then(|slot| slot.0.get()).ok_or_else(|| type_error("the array is already initialized"))?;
        for reference in contents.references() {
            // SAFETY: both are live objects, and the first has just come to refer to the second.
            unsafe { rb_sys::rb_gc_writebarrier(value.as_raw(), ruby().get_inner(reference).as_raw()) };
        }
        report_growth();
        Ok(())
    }
}

/// An initialized array. It is valid while Ruby holds the object, as it does a method's receiver and arguments.
#[derive(Clone, Copy)]
pub struct Array {
    pub value: Value,
    pub contents: &'static Contents,
}

impl Deref for Array {
    type Target = View;

    #[inline]
    fn deref(&self) -> &View {
        &self.contents.view
    }
}

impl TryConvert for Array {
    #[inline]
    fn try_convert(value: Value) -> Result<Array> {
        Array::of(value).ok_or_else(|| type_error(format!("{} is not an initialized CArray", value.class().inspect())))
    }
}

impl IntoValue for Array {
    fn into_value_with(self, _: &Ruby) -> Value {
        self.value
    }
}

impl Array {
    #[inline]
    pub fn of(value: Value) -> Option<Array> {
        Some(Array { value, contents: Slot::of(value)?.0.get()? })
    }

    pub fn is_scalar(self) -> bool {
        self.contents.kind.is_scalar()
    }

    pub fn is_entity(self) -> bool {
        self.contents.kind == Kind::Entity || self.is_scalar()
    }

    /// Whether an operator on it builds an expression.
    #[inline]
    pub fn is_lazy(self) -> bool {
        let shifts_lazy = || self.parent().is_some_and(Array::is_lazy);
        self.contents.kind == Kind::Lazy || (self.contents.kind == Kind::Shifted && shifts_lazy())
    }

    #[inline]
    pub fn formula(self) -> Option<&'static Formula> {
        self.contents.formula.as_deref()
    }

    /// The array for which this is a lazy stand-in, or else this one.
    pub fn behind_lazy(self) -> Array {
        self.parent().filter(|_| self.contents.kind == Kind::Lazy).unwrap_or(self)
    }

    #[inline]
    pub fn root(self) -> Array {
        self.contents.root.and_then(|root| Array::of(ruby().get_inner(root))).unwrap_or(self)
    }

    /// The array that this is a view of.
    pub fn parent(self) -> Option<Array> {
        self.contents.root.and(self.contents.parent).and_then(|parent| Array::of(ruby().get_inner(parent)))
    }

    /// A view that was made from this array.
    pub fn child(self, view: View) -> Contents {
        let child = Contents { root: Some(self.root().value.into()), ..Contents::new(view, Kind::View) };
        child.keeping(self.value).locked_if(self.contents.locked)
    }

    /// Notes that the object is about to be frozen.
    pub fn note_frozen(self) {
        self.root().contents.has_frozen_view.store(true, Relaxed);
    }

    #[inline]
    pub fn is_read_only(self) -> bool {
        let root = self.root();
        let ancestors = || std::iter::successors(self.parent(), |array| array.parent());
        self.contents.locked
            || self.value.is_frozen()
            || root.value.is_frozen()
            || (root.contents.has_frozen_view.load(Relaxed) && ancestors().any(|array| array.value.is_frozen()))
    }

    /// The array, if it may be stored into.
    #[inline]
    pub fn writable(self) -> Result<Array> {
        match self.is_read_only() {
            false => Ok(self),
            true if self.value.is_frozen() => Err(frozen_error("can't modify a frozen array")),
            true => Err(runtime_error("can't modify a read-only array")),
        }
    }
}
