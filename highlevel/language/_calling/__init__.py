"""From a call's arguments to a launch. It starts in `function`."""
