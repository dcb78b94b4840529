import json
import os
from pathlib import Path

topology = json.loads(Path(os.environ["TOSCA_TOPOLOGY"]).read_text())
names = []
for instance in topology["instances"]:
    if "image" in instance["properties"]:
        names.append(f"{instance['node']}-{instance['index']}.Dockerfile")
        Path(names[-1]).write_text(f"FROM {instance['properties']['image']}\n")
print(json.dumps({"written": " ".join(sorted(names))}))
