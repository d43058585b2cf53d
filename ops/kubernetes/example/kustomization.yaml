# Two egresses, each a pool of nodes with a public address of its own. Copy this folder, and change it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: feedwright
resources: [../base, egress-a, egress-b]
images:
  - {name: feedwright, newName: registry.example.com/feedwright, newTag: VERSION}
# Its name gets a hash of its content, so a change of settings restarts the pods.
configMapGenerator:
  - name: feedwright
    literals:
      - FEEDWRIGHT_PUBLIC_URL=https://feeds.example.com
      - FEEDWRIGHT_CONTACT=crawler@example.com
      - FEEDWRIGHT_EGRESSES=a=,b=
      - FEEDWRIGHT_PUBLIC_ADDRESSES=a=203.0.113.10,b=203.0.113.11
      - FEEDWRIGHT_DATABASE_POOL_SIZE=8
