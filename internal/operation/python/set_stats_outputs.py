"""An Ansible callback that writes what set_stats gathered to $TOSCA_OUTPUTS."""
import json
import os

from ansible.parsing.ajson import AnsibleJSONEncoder
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "set_stats_outputs"

    def v2_playbook_on_stats(self, stats):
        outputs = {}
        # Those of the whole run come last, and so win over any one host's.
        for key in sorted(stats.custom, key=lambda key: key == "_run"):
            outputs.update(stats.custom[key])
        if outputs:
            with open(os.environ["TOSCA_OUTPUTS"], "w", encoding="utf-8") as file:
                json.dump(outputs, file, cls=AnsibleJSONEncoder)
