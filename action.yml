name: lastcall
description: Audit Kubernetes manifests, drill their rollout under load, and fail the job if it drops requests.
branding: {icon: bell, color: orange}

inputs:
  manifests:
    description: Files, folders, charts or overlays, one a line.
    required: true
  workloads:
    description: What to drill, as KIND/NAME, one a line. Default is every workload but data stores.
  images:
    description: Local Docker images to load into kind, one a line.
  drill-options:
    description: Options of `lastcall drill`, one a line, such as `--path=/orders`.
  context:
    description: A context of the job's kubeconfig to use. Default is a new kind cluster.
  kind-config:
    description: kind's configuration file.
  namespace:
    description: Where to apply the manifests. Default is a new namespace.
  runner-image:
    description: lastcall's own image, in place of the base image.
  base-image:
    description: The stock Python image that the load runner uses, such as a mirror's.
  values:
    description: Values files for a chart, one a line.
  set:
    description: Values for a chart, as KEY=VALUE, one a line.
  allow-network:
    description: Set to true to fetch remote bases and a chart's missing dependencies.
  parallel:
    description: How many drills may run at once. Default is one per CPU, at most 4.
  profile:
    description: The audit's profile.
  baseline:
    description: The audit's baseline.
  fail-on:
    description: The lowest finding that fails the job, of error, warning, info and never.
    default: error
  team-label:
    description: The label or annotation that names a workload's team, to group the audit by.
  ready-timeout:
    description: How long each workload may take to become ready.
    default: 5m
  reports:
    description: The folder for the reports.
    default: lastcall-reports
  artifact:
    description: The name of the artifact that keeps the reports. Empty keeps none.
    default: lastcall-reports

outputs:
  exit-code:
    description: 0 passed, 1 failed, 2 wrong usage or input, 3 inconclusive or the environment failed.
    value: ${{ steps.drill.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.14"
        update-environment: false

    - name: Install lastcall
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/lastcall"
        "$RUNNER_TEMP/lastcall/bin/pip" install --quiet --no-deps \
          -r "$GITHUB_ACTION_PATH/requirements/runtime.txt" "$GITHUB_ACTION_PATH"

    - id: drill
      name: Audit and drill
      shell: bash
      # Inputs reach the shell as variables, never as script text.
      env:
        MANIFESTS: ${{ inputs.manifests }}
        WORKLOADS: ${{ inputs.workloads }}
        IMAGES: ${{ inputs.images }}
        DRILL_OPTIONS: ${{ inputs.drill-options }}
        CONTEXT: ${{ inputs.context }}
        KIND_CONFIG: ${{ inputs.kind-config }}
        NAMESPACE: ${{ inputs.namespace }}
        RUNNER_IMAGE: ${{ inputs.runner-image }}
        BASE_IMAGE: ${{ inputs.base-image }}
        VALUES: ${{ inputs.values }}
        SET: ${{ inputs.set }}
        ALLOW_NETWORK: ${{ inputs.allow-network }}
        PARALLEL: ${{ inputs.parallel }}
        PROFILE: ${{ inputs.profile }}
        BASELINE: ${{ inputs.baseline }}
        FAIL_ON: ${{ inputs.fail-on }}
        TEAM_LABEL: ${{ inputs.team-label }}
        READY_TIMEOUT: ${{ inputs.ready-timeout }}
        REPORTS: ${{ inputs.reports }}
      run: |
        options=()
        add() { while read -r line; do [[ -z $line ]] || options+=("$1$line"); done <<<"$2"; }
        add --manifests= "$MANIFESTS"
        add --workload= "$WORKLOADS"
        add --image= "$IMAGES"
        add --context= "$CONTEXT"
        add --kind-config= "$KIND_CONFIG"
        add --namespace= "$NAMESPACE"
        add --runner-image= "$RUNNER_IMAGE"
        add --base-image= "$BASE_IMAGE"
        add --values= "$VALUES"
        add --set= "$SET"
        [[ $ALLOW_NETWORK != true ]] || options+=(--allow-network)
        add --parallel= "$PARALLEL"
        add --profile= "$PROFILE"
        add --baseline= "$BASELINE"
        add --fail-on= "$FAIL_ON"
        add --team-label= "$TEAM_LABEL"
        add --ready-timeout= "$READY_TIMEOUT"
        add --reports= "$REPORTS"
        options+=(--)
        add '' "$DRILL_OPTIONS"
        code=0
        PATH=$RUNNER_TEMP/lastcall/bin:$PATH lastcall ci "${options[@]}" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        exit "$code"

    - if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v5
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.reports }}
