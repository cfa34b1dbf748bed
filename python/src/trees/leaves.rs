//! Python functions as leaves. A function sees copies of its ports, and what it wrote is applied when it returns,
//! so no Python object ever points into the engine.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyBool;
use pyo3::{PyTraverseError, PyVisit};
use retrim_tree::program::Port;
use retrim_tree::{Cause, Entry, Host, NodeId, Status, StatusRecorder, Tree, Value};

use super::{TickError, values};

/// In the order of their numbers, and of `retrim.trees.Status`.
const STATUSES: [Status; 5] =
    [Status::Idle, Status::Running, Status::Success, Status::Failure, Status::Skipped];

/// The functions that tick and halt a kind of leaf.
pub type Hooks = (Py<PyAny>, Option<Py<PyAny>>);

/// One node of a tree, as its function sees it. `leaf["port"]` reads a port, and writes one that names a key.
#[pyclass(module = "retrim.trees")]
pub struct Leaf {
    /// Its kind, as the XML spells it.
    #[pyo3(get)]
    id: String,
    /// Its `name` attribute, or else its kind.
    #[pyo3(get)]
    name: String,
    /// False if it returned `Status.RUNNING` last time and has not been halted since.
    #[pyo3(get)]
    starting: bool,
    /// The time of this tick, in seconds.
    #[pyo3(get)]
    now: f64,
    /// Whatever the function wants to keep for this node. It is None after a reset.
    #[pyo3(get, set)]
    state: Option<Py<PyAny>>,
    /// The generator of an action that is written as one.
    #[pyo3(get, set, name = "_steps")]
    steps: Option<Py<PyAny>>,
    ports: Vec<CopiedPort>,
}

struct CopiedPort {
    port: Port,
    value: Value,
    written: bool,
}

#[pymethods]
impl Leaf {
    /// The names of its ports, in the order of the file.
    #[getter]
    fn ports(&self) -> Vec<&str> {
        self.ports.iter().map(|copied| &*copied.port.name).collect()
    }

    /// The value at a port, or `default` if the port is not given or its key has no value.
    #[pyo3(signature = (port, default=None))]
    fn get<'py>(
        &self,
        py: Python<'py>,
        port: &str,
        default: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let value = self.position(port).map(|position| values::to_python(py, &self.ports[position].value));
        Ok(value.transpose()?.flatten().or(default))
    }

    /// A literal as it is written, such as `007`, or the string at a key; otherwise None.
    fn text(&self, port: &str) -> Option<&str> {
        let CopiedPort { port, value, .. } = &self.ports[self.position(port)?];
        port.literal.as_deref().or_else(|| value.text())
    }

    fn __contains__(&self, port: &str) -> bool {
        self.position(port).is_some_and(|position| self.ports[position].value.is_set())
    }

    fn __getitem__<'py>(&self, py: Python<'py>, port: &str) -> PyResult<Bound<'py, PyAny>> {
        let value = values::to_python(py, &self.ports[self.given(port)?].value)?;
        value.ok_or_else(|| self.refusal(port, "names a key that has no value yet"))
    }

    fn __setitem__(&mut self, port: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let CopiedPort { port: Port { literal, slot, .. }, .. } = &self.ports[self.given(port)?];
        if literal.is_some() {
            return Err(self.refusal(port, "is a literal; to write to it, give it a {key} in the XML"));
        }
        let (slot, value) = (*slot, values::from_python(value)?);
        for same_key in self.ports.iter_mut().filter(|copied| copied.port.slot == slot) {
            (same_key.value, same_key.written) = (value.clone(), true);
        }
        Ok(())
    }

    fn __repr__(&self) -> String {
        format!("<Leaf {}>", self.name)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.state).and_then(|()| visit.call(&self.steps))
    }

    fn __clear__(&mut self) {
        (self.state, self.steps) = (None, None);
    }
}

impl Leaf {
    fn position(&self, port: &str) -> Option<usize> {
        self.ports.iter().position(|copied| &*copied.port.name == port)
    }

    fn given(&self, port: &str) -> PyResult<usize> {
        self.position(port).ok_or_else(|| self.refusal(port, "is not given in the XML"))
    }

    fn refusal(&self, port: &str, why: &str) -> PyErr {
        PyKeyError::new_err(format!("the port `{port}` of `{}` {why}", self.name))
    }
}

/// All the Python objects that a tree calls or hands out.
pub struct Leaves {
    hooks: Vec<Hooks>,
    statuses: [Py<PyAny>; 5],
    /// By node, made when it is first ticked.
    objects: Vec<Option<Py<Leaf>>>,
    /// What traced ticks have returned.
    pub recorder: StatusRecorder,
}

impl Leaves {
    pub fn new(hooks: Vec<Hooks>, statuses: [Py<PyAny>; 5]) -> Self {
        Self { hooks, statuses, objects: Vec::new(), recorder: StatusRecorder::default() }
    }

    pub fn status(&self, status: Status) -> &Py<PyAny> {
        &self.statuses[status as usize]
    }

    /// Drops every node's object. A generator refers to its leaf, so left there it would close at some later time.
    pub fn forget(&mut self, py: Python<'_>) {
        for object in self.objects.drain(..).flatten() {
            let steps = object.try_borrow_mut(py).ok().and_then(|mut leaf| leaf.steps.take());
            drop(steps);
        }
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.hooks.iter().try_for_each(|(tick, halt)| visit.call(tick).and_then(|()| visit.call(halt)))?;
        self.objects.iter().try_for_each(|object| visit.call(object))
    }

    pub fn clear(&mut self) {
        (self.hooks, self.objects) = Default::default();
    }
}

/// The host of one tick.
pub struct Caller<'a, 'py, const TRACES: bool> {
    py: Python<'py>,
    tree: &'a Tree,
    leaves: &'a mut Leaves,
    /// What a leaf raised.
    pub exception: Option<PyErr>,
    /// Every status of this tick, if the caller asks for the list.
    pub trace: Option<Vec<(NodeId, Status)>>,
}

impl<'a, 'py, const TRACES: bool> Caller<'a, 'py, TRACES> {
    pub fn new(py: Python<'py>, tree: &'a Tree, leaves: &'a mut Leaves) -> Self {
        Self { py, tree, leaves, exception: None, trace: None }
    }

    /// Calls the leaf's function to tick or to halt it, if there is one.
    fn call(&mut self, leaf: &mut retrim_tree::Leaf, halting: bool) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Leaves { hooks, objects, .. } = &mut *self.leaves;
        let hooks = hooks.get(leaf.kind).or(hooks.last());
        let Some(function) = hooks.and_then(|(tick, halt)| if halting { halt.as_ref() } else { Some(tick) })
        else {
            return Ok(None);
        };
        objects.resize_with(objects.len().max(leaf.node.index() + 1), || None);
        let object = match &mut objects[leaf.node.index()] {
            Some(object) => object,
            empty => {
                let copy =
                    |port: &Port| CopiedPort { port: port.clone(), value: Value::Absent, written: false };
                let (id, name) = (leaf.id().into(), self.tree.info(leaf.node).label().into());
                let ports = leaf.ports().iter().map(copy).collect();
                empty.insert(Py::new(
                    self.py,
                    Leaf { id, name, starting: true, now: 0.0, state: None, steps: None, ports },
                )?)
            }
        };
        let object = object.bind(self.py);
        {
            let mut seen = object.try_borrow_mut()?;
            (seen.starting, seen.now) = (leaf.starting, leaf.now.as_secs_f64());
            for copied in &mut seen.ports {
                (copied.value, copied.written) = (leaf.read(copied.port.slot).clone(), false);
            }
        }
        let result = function.bind(self.py).call1((object,));
        for copied in object.try_borrow()?.ports.iter().filter(|copied| copied.written) {
            leaf.entries[copied.port.slot.index()].set(copied.value.clone());
        }
        result.map(Some)
    }

    fn read_status(&self, result: &Bound<'py, PyAny>, node: NodeId) -> PyResult<Status> {
        if let Ok(succeeded) = result.cast_exact::<PyBool>() {
            return Ok(succeeded.is_true().into());
        }
        let named = STATUSES.into_iter().find(|&status| result.is(self.leaves.status(status)));
        named.or_else(|| result.extract::<bool>().ok().map(Status::from)).ok_or_else(|| {
            let (node, wanted) = (self.tree.info(node), "True, False or a Status");
            TickError::new_err(format!(
                "{}: `{}` returned {result:?}; return {wanted}",
                node.place,
                node.label()
            ))
        })
    }

    fn keep(&mut self, exception: PyErr) -> Cause {
        self.exception = Some(exception);
        Cause::Host
    }
}

impl<const TRACES: bool> Host for Caller<'_, '_, TRACES> {
    const TRACES: bool = TRACES;

    fn tick(&mut self, leaf: &mut retrim_tree::Leaf) -> Result<Status, Cause> {
        let result = self.call(leaf, false).map_err(|exception| self.keep(exception))?.ok_or(Cause::Host)?;
        self.read_status(&result, leaf.node).map_err(|exception| self.keep(exception))
    }

    fn halt(&mut self, leaf: &mut retrim_tree::Leaf) -> Result<(), Cause> {
        self.call(leaf, true).map(drop).map_err(|exception| self.keep(exception))
    }

    fn trace(&mut self, node: NodeId, status: Status, _: &[Entry]) {
        self.leaves.recorder.record_status(node.index(), status);
        if let Some(trace) = &mut self.trace {
            trace.push((node, status));
        }
    }
}
