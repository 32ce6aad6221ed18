import com.google.gson.Gson;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.ql.exec.UDF;

/** A Hive function that queries Derby and answers in JSON. Only Hive's own JVM can open Derby. */
public class MetastoreRows extends UDF {
  public String evaluate(String url, String query) throws SQLException {
    List<List<Object>> rows = new ArrayList<>();
    try (var derby = DriverManager.getConnection(url, "APP", "mine")) {
      var found = derby.createStatement().executeQuery(query);
      while (found.next()) {
        List<Object> row = new ArrayList<>();
        for (int place = 1; place <= found.getMetaData().getColumnCount(); place++) {
          row.add(found.getObject(place));
        }
        rows.add(row);
      }
    }
    return new Gson().toJson(rows);
  }
}
