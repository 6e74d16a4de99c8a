"""Parses, pickles and compiles some of the standard library: all three recurse in C."""

import argparse
import ast
import inspect
import pickle

for _ in range(20):
    for module in (argparse, ast, inspect):
        tree = ast.parse(inspect.getsource(module))
        compile(pickle.loads(pickle.dumps(tree)), module.__name__, "exec")
