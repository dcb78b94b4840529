method: POST
url: ${api}/volumes
body:
  name: ${TOSCA_INSTANCE}
  gigabytes: ${gigabytes}
outputs:
  id: /id
wait:
  url: ${api}/volumes/${id}
  every: 200ms
  until: { /state: ready }
  fail: { /state: error }
  outputs:
    device: /device
