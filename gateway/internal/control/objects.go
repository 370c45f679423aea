package control

// Sync returns once the owner serves every change that is in the database.
const Sync Op[struct{}, struct{}] = "sync"
