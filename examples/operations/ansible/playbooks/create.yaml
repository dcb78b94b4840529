- hosts: all
  gather_facts: false
  tasks:
    - name: Check that the host answers
      ping:
    - name: Return the summary
      set_stats:
        data:
          summary: "{{ lookup('template', 'summary.j2') | trim }}"
