---
node_image_root: /
node_image_controller: "{{ groups['slurm_controller'] | default([]) | first | default('') }}"
node_image_with_key: false
node_image_dynamic: false
node_image_node_keys: []
