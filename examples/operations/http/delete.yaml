method: DELETE
url: ${api}/volumes/${id}
success: [ 404 ]
