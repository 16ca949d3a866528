---
# For the repository that holds inventory.yml and facts.json, as .github/workflows/slurm.yml. The runner needs this
# collection installed, and SSH to the hosts. Give the environment `cluster` the reviewers who approve a plan.
name: Slurm
"on":
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * *"
jobs:
  preflight:
    if: github.event_name != 'schedule'
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Render
        run: >-
          ansible-playbook -i inventory.yml slurmwright.cluster.render -e slurm_facts_file=facts.json
          -e slurm_findings_file=findings.txt -e slurm_findings_format=github
      - name: Pre-flight, with the jobs of slurm_expect
        run: >-
          ansible-playbook -i inventory.yml slurmwright.cluster.preflight --diff -e slurm_plan_file=plan.json
          -e slurm_findings_file=findings.txt -e slurm_findings_format=github
      - name: Annotate
        if: always()
        run: cat findings.txt
      - name: Show the plan
        if: always() && hashFiles('plan.md') != ''
        run: cat plan.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with: {name: plan, path: plan.json}
  install:
    if: github.event_name == 'push'
    needs: preflight
    runs-on: self-hosted
    environment: cluster
    concurrency: cluster
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: plan}
      - name: Install the approved plan
        run: ansible-playbook -i inventory.yml slurmwright.cluster.install -e slurm_approved_plan=plan.json
      - name: History
        if: always()
        run: ansible-playbook -i inventory.yml slurmwright.cluster.history
  drift:
    if: github.event_name == 'schedule'
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Compare the cluster with the inventory
        run: >-
          ansible-playbook -i inventory.yml slurmwright.cluster.drift --diff
          -e slurm_findings_file=findings.txt -e slurm_findings_format=github
      - name: Annotate
        if: always()
        run: cat findings.txt
