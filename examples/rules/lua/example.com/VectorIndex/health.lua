local status = obj.status or {}
if status.phase == "Serving" then
  return { status = "Healthy", message = status.vectors .. " vectors" }
elseif status.phase == "Corrupt" then
  return { status = "Degraded", message = status.error }
end
return { status = "Progressing", message = "Building the index" }
