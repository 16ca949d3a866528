---
- name: Check the variables
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.otherwise }}"
    quiet: true
  loop:
    - holds: "{{ node_image_controller in groups['all'] }}"
      otherwise: "node_image_controller: The inventory has no such host. Name a controller of the cluster."
    - holds: "{{ node_image_root.startswith('/') }}"
      otherwise: "node_image_root: This is no absolute path. Name the image's folder."
    - holds: "{{ node_image_dynamic | bool or node_image_node_keys | length == 0 }}"
      otherwise: "node_image_node_keys: Only a dynamic node takes these. Put them into slurm_image_nodes."
  loop_control:
    label: "{{ item.otherwise.partition(':')[0] }}"

- name: Ask the controller what a node needs
  ansible.builtin.command:
    argv: "{{ [__node_image_program, '--image'] + __node_image_key + __node_image_role }}"
  vars:
    __node_image_folder: "{{ hostvars[node_image_controller].slurm_config_dir | default('/etc/slurm', true) }}"
    __node_image_program: "{{ __node_image_folder }}/cloud/boot-script"
    __node_image_key: "{{ ['--with-key'] if node_image_with_key | bool else [] }}"
    __node_image_role: "{{ ['--dynamic'] + node_image_node_keys if node_image_dynamic | bool else [] }}"
  delegate_to: "{{ node_image_controller }}"
  become: true
  register: __node_image_script
  changed_when: false
  failed_when: false
  check_mode: false
  no_log: true

- name: Fail if the controller cannot say
  ansible.builtin.fail:
    msg: >-
      {{ node_image_controller }} gives no script for an image:
      {{ __node_image_script.stderr | default(__node_image_script.msg, true) }}.
      Run `install` with slurm_image_nodes, slurm_cloud_nodes or slurm_dynamic_nodes first, and write each of
      node_image_node_keys as KEY=VALUE.
  when: __node_image_script.rc != 0

# In namespaces of its own, no mount and no process that a package has started outlasts it.
- name: Prepare the image  # noqa: jinja[invalid]
  ansible.builtin.command:
    argv: "{{ __node_image_enter + ['/bin/sh', '-s', '--'] + (['--check'] if ansible_check_mode else []) }}"
    stdin: "{{ __node_image_script.stdout }}"
    expand_argument_vars: false
  vars:
    __node_image_enter: >-
      {{ [] if node_image_root == '/' else ['unshare', '--pid', '--fork', '--mount-proc', '--root', node_image_root] }}
  become: true
  register: __node_image_done
  changed_when: "'changed: ' in __node_image_done.stdout | default('')"
  failed_when: false
  check_mode: false
  no_log: true

- name: Fail if the image could not be prepared
  ansible.builtin.fail:
    msg: >-
      In {{ node_image_root }}: {{ __node_image_done.stderr | default(__node_image_done.msg, true) }}
      {{ 'Name a folder with a whole system in it as node_image_root.'
         if __node_image_done.stderr | default('') is match('unshare') else '' }}
  when: __node_image_done.rc != 0

- name: Say what has changed
  ansible.builtin.debug:
    msg: "{{ __node_image_done.stdout_lines | select('match', 'changed: ') | list }}"
  when: "'changed: ' in __node_image_done.stdout"
