/* The agent only checks that libcudadebugger.so.1 can be loaded. */
extern const int standin_debugger_library;
const int standin_debugger_library = 1;
