local Box = { label = "a constant that is too long to be one of the atoms" }
Box.__index = Box
function Box:area() return self.width * self.height end
return function(width, height) return setmetatable({ width = width, height = height }, Box) end
