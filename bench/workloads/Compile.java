import javax.tools.ToolProvider;

/** Compiles a source file again and again: Compile SECONDS FILE FOLDER. Its stacks are deep and varied. */
public class Compile {
    public static void main(String[] words) {
        long end = System.nanoTime() + Long.parseLong(words[0]) * 1_000_000_000L;
        while (System.nanoTime() < end)
            ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", words[2], words[1]);
    }
}
