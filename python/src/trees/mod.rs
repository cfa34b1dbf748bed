//! Behavior trees with Python leaves. `retrim.trees.Tree` inherits these methods, so a tick runs no Python of ours.

mod leaves;
mod recorder;
mod source;
mod values;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit, import_exception};
use retrim_tree::{Fault, Instance, Loader, Slot, Status, StatusRecorder};

use crate::errors::bad_input;
pub use leaves::Leaf;
use leaves::{Caller, Hooks, Leaves};
pub use recorder::Recorder;
use source::{Number, Source};

import_exception!(retrim.trees, TickError);

#[pyclass(subclass, module = "retrim._native")]
pub struct Tree {
    source: Source,
    tree: retrim_tree::Tree,
    instance: Instance,
    leaves: Leaves,
    /// The time of the last tick, once one has been given.
    now: Option<Duration>,
    has_timer: bool,
    /// Whether every tick is traced, for `behaviors`.
    #[pyo3(get, set, name = "_is_recording")]
    is_recording: bool,
}

#[pymethods]
impl Tree {
    /// `kinds` holds each declared ID, and `condition`, `action` or `gate`. `hooks` holds their functions, and
    /// after them those of the stand-ins, if there are any.
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        xml: Option<String>,
        file: Option<PathBuf>,
        kinds: Vec<(String, String)>,
        hooks: Vec<Hooks>,
        statuses: [Py<PyAny>; 5],
        main_tree: Option<&str>,
        packages: HashMap<String, PathBuf>,
        enums: HashMap<String, i64>,
    ) -> PyResult<Self> {
        let mut loader = if hooks.len() > kinds.len() { Loader::new().stand_ins() } else { Loader::new() };
        for (id, kind) in &kinds {
            loader = match kind.as_str() {
                "condition" => loader.condition(id),
                "action" => loader.action(id),
                _ => loader.gate(id),
            };
        }
        let loader = main_tree.into_iter().fold(loader, Loader::main_tree);
        let loader = packages.iter().fold(loader, |loader, (name, folder)| loader.package(name, folder));
        let loader = enums.iter().fold(loader, |loader, (name, value)| loader.enum_value(name, *value));
        let mut source = Source::new(loader, xml, file);
        let tree = source.load(&[])?;
        let (instance, has_timer) = (tree.instance(), tree.first_timer().is_some());
        Ok(Self {
            source,
            tree,
            instance,
            leaves: Leaves::new(hooks, statuses),
            now: None,
            has_timer,
            is_recording: false,
        })
    }

    /// Ticks the tree as `tickOnce` does, at the time `now` in seconds, and returns its status.
    ///
    /// A tree without timers needs no time. An exception in a leaf comes out unchanged; `reset` after it.
    #[pyo3(signature = (now=None))]
    fn tick(this: &Bound<'_, Self>, now: Option<f64>) -> PyResult<Py<PyAny>> {
        let (py, this) = (this.py(), &mut *Self::enter(this)?);
        let now = this.advance(now)?;
        let status = if this.is_recording {
            this.tick_root::<true>(py, now)
        } else {
            this.tick_root::<false>(py, now)
        }?;
        Ok(this.leaves.status(status).clone_ref(py))
    }

    /// Ticks the tree, and returns the name and the status of each node that returned or was halted.
    ///
    /// Children come before their parents, so the root is last. A halted node shows as `Status.IDLE`.
    #[pyo3(signature = (now=None))]
    fn trace(this: &Bound<'_, Self>, now: Option<f64>) -> PyResult<Vec<(String, Py<PyAny>)>> {
        let (py, this) = (this.py(), &mut *Self::enter(this)?);
        let now = this.advance(now)?;
        let mut caller = Caller::<true>::new(py, &this.tree, &mut this.leaves);
        caller.trace = Some(Vec::new());
        let result = this.instance.tick(&this.tree.program(), &mut caller, now);
        let Caller { exception, trace, .. } = caller;
        result.map_err(|fault| raised(&this.tree, fault, exception))?;
        let named = |(node, status): (_, Status)| {
            (this.tree.info(node).label().to_owned(), this.leaves.status(status).clone_ref(py))
        };
        Ok(trace.into_iter().flatten().map(named).collect())
    }

    /// Halts every running node, as `haltTree` does. The blackboard stays.
    fn halt(this: &Bound<'_, Self>) -> PyResult<()> {
        let (py, this) = (this.py(), &mut *Self::enter(this)?);
        let mut caller = Caller::<true>::new(py, &this.tree, &mut this.leaves);
        let result = this.instance.halt(&this.tree.program(), &mut caller, this.now.unwrap_or_default());
        result.map_err(|fault| raised(&this.tree, fault, caller.exception))
    }

    /// See `retrim.trees.Tree.reset`.
    #[pyo3(signature = (values=None))]
    fn reset(this: &Bound<'_, Self>, values: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let py = this.py();
        let items = values.map(|values| py.get_type::<PyDict>().call1((values,))).transpose()?;
        let values = items.map(|items| items.extract::<HashMap<String, Number>>()).transpose()?;
        let this = &mut *Self::enter(this)?;
        if let Some(values) = values {
            this.tree = this.source.load(&Vec::from_iter(values))?;
        }
        (this.instance, this.now) = (this.tree.instance(), None);
        this.leaves.forget(py);
        this.leaves.recorder = StatusRecorder::default();
        Ok(())
    }

    /// The name and the last status of each node that has run since the last reset.
    fn _list_behaviors(this: &Bound<'_, Self>) -> PyResult<Vec<(String, &'static str)>> {
        let this = Self::enter(this)?;
        let behaviors = this.tree.list_behaviors(&this.leaves.recorder).into_iter();
        Ok(behaviors.map(|(name, status)| (name, recorder::get_status_name(status))).collect())
    }

    /// A copy of the entries of the root blackboard that have a value.
    #[getter]
    fn blackboard<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let (entries, this) = (PyDict::new(this.py()), Self::enter(this)?);
        for (key, slot) in this.tree.keys() {
            if let Some(value) = values::to_python(entries.py(), this.instance.get(slot))? {
                entries.set_item(key, value)?;
            }
        }
        Ok(entries)
    }

    /// The keys of the root blackboard that the tree uses, whether or not they have a value.
    #[getter]
    fn known_keys(this: &Bound<'_, Self>) -> PyResult<Vec<String>> {
        Ok(Self::enter(this)?.tree.keys().map(|(key, _)| key.into()).collect())
    }

    fn __contains__(this: &Bound<'_, Self>, key: &str) -> PyResult<bool> {
        let this = Self::enter(this)?;
        Ok(this.tree.key(key).is_some_and(|slot| this.instance.get(slot).is_set()))
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, key: &str) -> PyResult<Bound<'py, PyAny>> {
        let (py, this) = (this.py(), Self::enter(this)?);
        let value = values::to_python(py, this.instance.get(this.slot(key)?))?;
        value.ok_or_else(|| PyKeyError::new_err(format!("`{key}` has no value yet")))
    }

    fn __setitem__(this: &Bound<'_, Self>, key: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (value, mut this) = (values::from_python(value)?, Self::enter(this)?);
        let slot = this.slot(key)?;
        this.instance.set(slot, value);
        Ok(())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.leaves.traverse(&visit)
    }

    fn __clear__(&mut self) {
        self.leaves.clear();
    }
}

impl Tree {
    fn enter<'py>(this: &Bound<'py, Self>) -> PyResult<PyRefMut<'py, Self>> {
        let busy = "the tree is in the middle of a tick; a leaf reads and writes through its own ports";
        this.try_borrow_mut().map_err(|_| TickError::new_err(busy))
    }

    fn tick_root<const TRACES: bool>(&mut self, py: Python<'_>, now: Duration) -> PyResult<Status> {
        let mut caller = Caller::<TRACES>::new(py, &self.tree, &mut self.leaves);
        let result = self.instance.tick(&self.tree.program(), &mut caller, now);
        result.map_err(|fault| raised(&self.tree, fault, caller.exception))
    }

    fn advance(&mut self, seconds: Option<f64>) -> PyResult<Duration> {
        if let Some(seconds) = seconds {
            let wrong = |_| bad_input(format!("the time must be 0 seconds or more, not {seconds}"));
            self.now = Some(Duration::try_from_secs_f64(seconds).map_err(wrong)?);
        } else if let Some(timer) = self.has_timer.then(|| self.tree.first_timer()).flatten() {
            let timer = self.tree.info(timer);
            return Err(bad_input(format!(
                "{}: `{}` needs the time; pass `now`",
                timer.place,
                timer.label()
            )));
        }
        Ok(self.now.unwrap_or_default())
    }

    fn slot(&self, key: &str) -> PyResult<Slot> {
        self.tree.key(key).ok_or_else(|| {
            let keys = Vec::from_iter(self.tree.keys().map(|(key, _)| key).take(30)).join(", ");
            PyKeyError::new_err(format!("the tree does not use the key `{key}`; it uses: {keys}"))
        })
    }
}

/// The exception of the leaf that ended a tick, or else the engine's own.
#[cold]
fn raised(tree: &retrim_tree::Tree, fault: Fault, exception: Option<PyErr>) -> PyErr {
    exception.unwrap_or_else(|| TickError::new_err(tree.explain(fault).to_string()))
}
