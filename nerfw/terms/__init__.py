"""Term lists, the matcher and abbreviations, shared by features, taggers, cues and the linker."""
