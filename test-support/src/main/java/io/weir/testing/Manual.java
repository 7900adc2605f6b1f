package io.weir.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Holds the manual's examples to the tests that run them. */
public final class Manual {
  private Manual() {}

  /** Returns the code blocks of a page that are in one language. */
  public static List<String> blocks(String page, String language) throws IOException {
    return Pattern.compile("(?s)```" + language + "\n(.*?)```")
        .matcher(Files.readString(Project.file(page)))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  /** Fails unless a test's source holds each statement of the first Java under a heading. */
  public static void assertRuns(Class<?> test, String page, String heading) throws IOException {
    Matcher example =
        Pattern.compile("(?s)# " + Pattern.quote(heading) + "\n.*?```java\n(.*?)```")
            .matcher(Files.readString(Project.file(page)));
    if (!example.find()) {
      throw new AssertionError(page + " has no Java under " + heading);
    }
    // Tests run in their module's folder.
    Path source = Path.of("src/test/java", test.getName().replace('.', '/') + ".java");
    for (String statement : example.group(1).split(";", -1)) {
      if (!dense(Files.readString(source)).contains(dense(statement))) {
        throw new AssertionError(source + " does not run this, from " + page + ": " + statement);
      }
    }
  }

  private static String dense(String code) {
    return code.replaceAll("\\s", "");
  }
}
