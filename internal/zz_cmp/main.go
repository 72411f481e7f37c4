package main
import ("bufio";"encoding/json";"fmt";"os";"strings";"slices";"maps";"regexp"
"github.com/onnxtool/onnxtool/internal/runtime/probe"
"github.com/onnxtool/onnxtool/internal/analysis/facts"
"github.com/onnxtool/onnxtool/internal/profile"
)
func main(){ t,err:=profile.Select(profile.Query{EP:"nv_tensorrt_rtx"}); if err!=nil{panic(err)}
 f,_:=os.Open(os.Args[1]); s:=bufio.NewScanner(f); s.Buffer(nil,1<<20)
 groups:=map[string][]string{}; n,bad:=0,0
 re:=regexp.MustCompile(`(?s)^Assertion failed: |[\w/]+\.cpp:\d+|\b[a-zA-Z]+\d+\b:|\s+`)
 for s.Scan(){ a,b,_:=strings.Cut(s.Text(),"\t"); var c probe.Case; json.Unmarshal([]byte(a),&c); var r []any; json.Unmarshal([]byte(b),&r)
  m,_:=c.Model(); ft,_:=facts.Infer(m,facts.Options{}); why:=""
  for _,d:=range t.Claim(m.Graph(),ft,nil){ if d.Verdict!=profile.Accepted && !strings.Contains(d.Reason.Message,"of the graph is"){why=d.Reason.Code+": "+d.Reason.Message; if d.Verdict==profile.Refused{break}}}
  ok:=r[0].(bool); msg:=""; if !ok{ if len(r[1].([]any))>0{e:=r[1].([]any)[0].([]any); msg=re.ReplaceAllString(e[2].(string)," "); if e[1]!=c.Op{msg="["+e[1].(string)+"]"+msg}}else{msg="?"}}
  if strings.Contains(msg,"plugin registry")||strings.Contains(msg,"failed to load"){ if len(os.Args)>2{k:="CUDA "+c.Op;groups[k]=append(groups[k],c.DType+" "+c.Form)};continue}
  n++
  if ok==(why=="") && !strings.HasPrefix(why,"unknown") {continue}
  bad++
  if len(msg)>230{msg=msg[:110]+".."+msg[len(msg)-110:]}
  k:="TAKES "+why; if !ok{k="REFUSES "+msg}
  groups[k]=append(groups[k],fmt.Sprintf("%s@%d %s",c.DType,c.Opset,c.Form))
 }
 for _,k:=range slices.Sorted(maps.Keys(groups)){ g:=groups[k]; ops:=map[string]map[string]bool{}
  for _,x:=range g{w:=strings.Fields(x); d,_,_:=strings.Cut(w[0],"@"); if ops[d]==nil{ops[d]=map[string]bool{}}; ops[d][w[1]]=true}
  fmt.Printf("%s (%d)\n",k,len(g)); if len(g)<=5{fmt.Println("     ",strings.Join(g," | "))}else{ fmt.Println("     ",g[0],"|",g[len(g)/2],"|",g[len(g)-1]); for _,d:=range slices.Sorted(maps.Keys(ops)){fmt.Print("      ",d,slices.Sorted(maps.Keys(ops[d])))};fmt.Println()}}
 fmt.Println(n-bad,"of",n)
}
