//! Python's values on the blackboard. Scripts compute with numbers, switches and strings, the `Loop` nodes use
//! up a `deque`, and anything else passes from leaf to leaf as the same object.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyType};
use retrim_tree::Value;

fn deque(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static DEQUE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    DEQUE.import(py, "collections", "deque")
}

pub fn from_python(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    if let Some(value) = scalar(object)? {
        return Ok(value);
    }
    let opaque = |object: Bound<'_, PyAny>| Value::Object(Arc::new(object.unbind()));
    if !object.is_instance(deque(object.py())?)? {
        return Ok(opaque(object.clone()));
    }
    let items = object
        .try_iter()?
        .map(|item| item.and_then(|item| Ok(scalar(&item)?.unwrap_or_else(|| opaque(item)))));
    Ok(Value::List(Arc::new(items.collect::<PyResult<_>>()?)))
}

/// A number, a switch or a string, be it Python's own or NumPy's.
pub fn scalar(object: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
    static INTEGRAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static REAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = object.py();
    Ok(Some(if let Ok(real) = object.cast::<PyFloat>() {
        real.value().into()
    } else if let Ok(switch) = object.cast::<PyBool>() {
        switch.is_true().into()
    } else if let Ok(text) = object.cast::<PyString>() {
        text.to_str()?.into()
    } else if object.is_instance_of::<PyInt>()
        || object.is_instance(INTEGRAL.import(py, "numbers", "Integral")?)?
    {
        object.extract::<i64>()?.into()
    } else if object.is_instance(REAL.import(py, "numbers", "Real")?)? {
        object.extract::<f64>()?.into()
    } else {
        return Ok(object.extract::<bool>().ok().map(Value::from));
    }))
}

/// `None` for an entry that has no value.
pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Option<Bound<'py, PyAny>>> {
    let object = match value {
        Value::Real(real) => real.into_bound_py_any(py),
        Value::Integer(integer) => integer.into_bound_py_any(py),
        Value::Boolean(switch) => switch.into_bound_py_any(py),
        Value::Text(text) => (**text).into_bound_py_any(py),
        Value::List(items) => {
            deque(py)?.call1((items.iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?,))
        }
        Value::Object(object) => {
            return Ok(object.downcast_ref::<Py<PyAny>>().map(|own| own.bind(py).clone()));
        }
        _ => return Ok(None),
    };
    object.map(Some)
}
