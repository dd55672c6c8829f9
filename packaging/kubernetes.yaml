# A locked-down job whose image knows nothing of warpspy. UNTESTED: no cluster has run this file;
# the tests set up the same mounts, users and pid namespaces with unshare.
#
#   kubectl exec train -c job -- /warpspy/bin/warpspy dump
#   kubectl exec train -c sidecar -- warpspy dump
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: Never
  securityContext:
    runAsNonRoot: true
    runAsUser: 48213 # any, but the same for the job and the sidecar
    seccompProfile: {type: RuntimeDefault}
  volumes:
    - {name: warpspy, emptyDir: {}}
    - {name: sockets, emptyDir: {}}
  initContainers:
    - name: install
      image: my-warpspy-image # packaging/Dockerfile on any small base with glibc
      command: [cp, -R, /opt/warpspy/bin, /opt/warpspy/lib, /warpspy/]
      securityContext: &locked
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: warpspy, mountPath: /warpspy}
    # Optional. It needs no GPU, and dumps do not count against the job's memory limit.
    - name: sidecar
      image: my-warpspy-image
      restartPolicy: Always
      # Process 1 ignores SIGTERM unless it has a handler, and would delay the pod's end.
      command: [sh, -c, 'trap "exit 0" TERM; sleep infinity & wait']
      securityContext: *locked
      env:
        - {name: WARPSPY_DIR, value: /sockets/warpspy}
      volumeMounts:
        - {name: sockets, mountPath: /sockets}
  containers:
    - name: job
      image: my-training-image
      command: [python, train.py]
      securityContext: *locked
      resources:
        limits: {nvidia.com/gpu: 1}
      env:
        - {name: LD_PRELOAD, value: /warpspy/lib/libwarpspy.so}
        # Below the volume's top, which is open to all: the agent makes this one with mode 0700.
        - {name: WARPSPY_DIR, value: /sockets/warpspy}
        - {name: WARPSPY_WATCHDOG, value: 5m}
      volumeMounts:
        - {name: warpspy, mountPath: /warpspy, readOnly: true}
        - {name: sockets, mountPath: /sockets}
