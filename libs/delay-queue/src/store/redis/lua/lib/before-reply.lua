-- Has a function run before the reply, so that no script can leave what it has gathered unsaved.
local script = require('lib/script')
local finish, earlier = ..., script.finish

function script.finish()
  finish()
  if earlier then earlier() end
end
