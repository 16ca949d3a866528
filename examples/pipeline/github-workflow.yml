---
# For the repository that holds inventory.yml, as .github/workflows/slurm.yml. The runner needs this collection
# installed, and for the pre-flight SSH to the hosts.
name: Slurm
"on": pull_request
jobs:
  preflight:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Render
        run: >-
          ansible-playbook -i inventory.yml slurmwright.cluster.render
          -e slurm_findings_file=findings.txt -e slurm_findings_format=github
      - name: Pre-flight
        run: >-
          ansible-playbook -i inventory.yml slurmwright.cluster.preflight --diff
          -e slurm_findings_file=findings.txt -e slurm_findings_format=github
      - name: Annotate
        if: always()
        run: cat findings.txt
