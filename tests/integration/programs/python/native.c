/* A C extension: it calls back into Python, and works with the GIL released. */
#include <Python.h>

#include "../spin.h"

FRAME static PyObject *native_invoke(PyObject *function, PyObject *argument)
{
    return PyObject_CallFunctionObjArgs(function, argument, NULL);
}

/* call_back(function, argument) */
FRAME static PyObject *native_call_back(PyObject *module, PyObject *arguments)
{
    PyObject *function, *argument;
    if (!PyArg_ParseTuple(arguments, "OO", &function, &argument))
        return NULL;
    return native_invoke(function, argument);
}

FRAME static void native_spin(double seconds)
{
    SPIN(seconds);
}

/* without_gil(seconds) */
FRAME static PyObject *native_without_gil(PyObject *module, PyObject *argument)
{
    double seconds = PyFloat_AsDouble(argument);
    PyThreadState *state = PyEval_SaveThread();
    native_spin(seconds);
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"call_back", native_call_back, METH_VARARGS},
    {"without_gil", native_without_gil, METH_O},
    {0},
};

static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "native", .m_methods = methods,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit_native(void)
{
    return PyModuleDef_Init(&definition);
}
