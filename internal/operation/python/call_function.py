"""Calls a template's function: python -c THIS NAME ARGUMENTS_FILE MODULE_FILE."""
import ast
import inspect
import json
import os
import runpy
import sys

name, arguments_file, module = sys.argv[1:]
with open(arguments_file, encoding="utf-8") as file:
    arguments = json.load(file)
sys.path.insert(0, os.path.dirname(module))
name = name.replace("-", "_").replace(".", "_")

with open(module, "rb") as file:
    defined = any(isinstance(s, ast.FunctionDef) and s.name == name for s in ast.parse(file.read(), module).body)

if defined:
    function = runpy.run_path(module)[name]
    takes_list = any(
        p.name == "args" and p.kind != p.VAR_POSITIONAL for p in list(inspect.signature(function).parameters.values())[:1]
    )
    result = function(arguments) if takes_list else function(*arguments)
    with open(os.environ["TOSCA_OUTPUTS"], "w", encoding="utf-8") as file:
        json.dump({"result": result}, file, allow_nan=False)
else:
    sys.argv = [module] + [a if isinstance(a, str) else json.dumps(a) for a in arguments]
    runpy.run_path(module, run_name="__main__")
