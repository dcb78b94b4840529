import json
import os

print(json.dumps({"label": "-".join(json.loads(os.environ["WORDS"]))}))
