"""Dynamic programmes over a linear chain of tags. Plugins reach them through `nerfw.plugin`."""
