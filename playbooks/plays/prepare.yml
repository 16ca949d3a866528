---
- name: Build Slurm once for each platform
  hosts: "{{ lookup('slurmwright.cluster._orders', 'build', want='pattern') }}"
  gather_facts: false
  strategy: linear
  vars:
    __slurm_order: "{{ lookup('slurmwright.cluster._orders', 'build', want='order') }}"
  tasks:
    - name: Build and fetch Slurm
      become: true
      ignore_unreachable: true
      block:
        - name: Install the compiler and the libraries
          ansible.builtin.import_role:
            name: slurmwright.cluster.packages
          vars:
            packages_wanted: "{{ __slurm_order.install }}"

        - name: Send the tarball
          ansible.builtin.import_tasks: ../tasks/send.yml

        - name: Build Slurm
          slurmwright.cluster._step:
            name: build
          register: __slurm_built

        - name: Fetch the build
          ansible.builtin.fetch:
            src: "{{ __slurm_order.fetch.src }}"
            dest: "{{ __slurm_order.fetch.dest }}"
            flat: true
          when: __slurm_built is not skipped
      rescue:
        - name: Note the failure for the report
          slurmwright.cluster._step:
            name: build
            rescued: true

    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: build
      run_once: true

- name: Install Slurm where it is missing
  hosts: "{{ lookup('slurmwright.cluster._orders', 'prepare', want='pattern') }}"
  gather_facts: false
  strategy: linear
  vars:
    __slurm_order: "{{ lookup('slurmwright.cluster._orders', 'prepare', want='order') }}"
  tasks:
    - name: Prepare the host
      become: true
      ignore_unreachable: true
      block:
        - name: Create the accounts
          ansible.builtin.import_role:
            name: slurmwright.cluster.accounts
          vars:
            accounts_wanted: "{{ __slurm_order.accounts }}"

        - name: Install the packages
          ansible.builtin.import_role:
            name: slurmwright.cluster.packages
          vars:
            packages_wanted: "{{ __slurm_order.install }}"

        - name: Send the build
          ansible.builtin.import_tasks: ../tasks/send.yml
          when: __slurm_order.send is mapping

        - name: Measure the host again
          slurmwright.cluster._step:
            name: prepare
      rescue:
        - name: Note the failure for the report
          slurmwright.cluster._step:
            name: prepare
            rescued: true

    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: prepare
      run_once: true

    - name: Try the new files on the real slurmctld
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: examine
        __slurm_title: Try the new files on the real slurmctld
