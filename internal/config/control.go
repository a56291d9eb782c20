package config

// ControlDirName is the directory, under canal.file.data.dir, of the socket for commands.
const ControlDirName = ".control"
