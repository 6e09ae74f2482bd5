import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.graalvm.visualvm.lib.jfluid.heap.FieldValue;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;
import org.graalvm.visualvm.lib.jfluid.heap.ObjectFieldValue;
import org.graalvm.visualvm.lib.jfluid.heap.PrimitiveArrayInstance;

/**
 * Asks VisualVM's heap library about an HPROF file, and prints a line for each answer.
 *
 * <pre>
 * java -cp /usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar \
 *     ReadHprof.java FILE [count|retained|path|fields|statics CLASS]...
 * </pre>
 *
 * <p>Without questions it works out every class's retained size, as `heap-buddy retained` does, and
 * prints the seconds that took. The library caches its results in FILE.hwcache: remove that first.
 */
public final class ReadHprof {
  private ReadHprof() {}

  /** Answers the questions on the command line. */
  public static void main(String[] arguments) throws IOException {
    long start = System.nanoTime();
    Heap heap = HeapFactory.createHeap(new File(arguments[0]));
    if (arguments.length == 1) {
      long largest = 0;
      for (JavaClass type : heap.getAllClasses()) {
        largest = Math.max(largest, type.getRetainedSizeByClass());
      }
      System.out.println("largest_retained_bytes " + largest);
      System.out.println("seconds " + (System.nanoTime() - start) / 1e9);
    }
    for (int i = 1; i + 1 < arguments.length; i += 2) {
      JavaClass type = heap.getJavaClassByName(arguments[i + 1]);
      System.out.println(arguments[i] + " " + arguments[i + 1] + ": " + answer(arguments[i], type));
    }
  }

  private static Object answer(String question, JavaClass type) {
    return switch (question) {
      case "count" -> type.getInstancesCount();
      case "retained" -> type.getInstances().get(0).getRetainedSize();
      case "path" -> pathToRoot(type.getInstances().get(0));
      case "fields" -> describe(type.getInstances().get(0).getFieldValues());
      case "statics" -> describe(type.getStaticFieldValues());
      default -> throw new IllegalArgumentException("unknown question " + question);
    };
  }

  private static String pathToRoot(Instance start) {
    List<String> holders = new ArrayList<>();
    for (Instance held = start; !held.isGCRoot(); ) {
      held = held.getNearestGCRootPointer();
      holders.add(held.getJavaClass().getName());
    }
    return String.join(" <- ", holders);
  }

  private static String describe(List<FieldValue> fields) {
    List<String> texts = new ArrayList<>();
    for (FieldValue field : fields) {
      texts.add(field.getField().getName() + "=" + valueOf(field));
    }
    return String.join(" ", texts);
  }

  private static String valueOf(FieldValue field) {
    if (!(field instanceof ObjectFieldValue reference)) {
      return field.getValue();
    }
    Instance target = reference.getInstance();
    if (target == null) {
      return "null";
    }
    if (target instanceof PrimitiveArrayInstance array) {
      return String.join(",", array.getValues());
    }
    if (target.getValueOfField("value") instanceof PrimitiveArrayInstance letters) {
      return '"' + String.join("", letters.getValues()) + '"';
    }
    return target.getJavaClass().getName();
  }
}
