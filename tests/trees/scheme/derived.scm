;; do, case, quasiquote and let-values, also where the program takes the names that they expand to.
(show (do ((i 0 (+ i 1)) (all '() (cons i all))) ((= i 4) all)))
(show (do ((v (make-vector 3)) (i 0 (+ i 1))) ((= i 3) v) (vector-set! v i (* i i))))
(show (let ((loop 5)) (do ((i loop (- i 1)) (loop 0 (+ loop i))) ((zero? i) (show 'done) loop))))
(show (map (lambda (f) (f)) (do ((i 0 (+ i 1)) (fs '() (cons (lambda () i) fs))) ((= i 3) fs))))
(do () (#t))
(show (let ((do list)) (do 1 2)))

(define (kind x) (case x ((1 2 3) 'small) ((a b) (show x) 'letter) (() 'never) ((#\a "s" (1)) 'other) (else x)))
(show (list (kind 2) (kind #\a) (kind (string #\s)) (kind (list 1)) (kind 7)))
(show (kind 'b))
(show (let ((member 1) (t 2) (quote 3)) (case (+ member t) ((3) (case t ((2) (list member t quote)))))))
(show (case 1 ((2) 'no)))

(show (let ((x 1) (xs '(2 3))) `(a ,x ,@xs b (c . ,x) #(,x ,@xs) "s" ,@xs)))
(show (let ((cons 1) (list '(2)) (append 3) (list->vector 4)) `(,cons ,@list #(,append ,list->vector) . end)))
(show (let ((x 5)) `(1 `(2 ,(3 ,x ,@(list x x)) ,@y) . (,x))))
(show (list `() `a `1 `#t `,(+ 1 2) `(,@'()) `(1 ,@2) `#() `(1 . 2) `(,1 . 2) `',(* 2 3)))
(show (let ((unquote 1)) `(a ,b)))

(show (let ((a 1) (b 2)) (let-values (((a b) (values b a)) ((c . d) (values a b 3)) (e (values))) (list a b c d e))))
(show (let ((a 1)) (let*-values (((a b) (values (+ a 1) a)) ((a) (values (* a 10)))) (define c 3) (list a b c))))
(show (let ((call-with-values 1)) (let-values () (let-values (((x) 2)) (set! x (+ x 1)) (lambda () x) (+ x call-with-values)))))

;; A closure keeps its arity, and one that takes the rest still does.
(define (adder n) (lambda (x y) (+ n x y)))
(show (procedure-arity-mask (adder 1)))
(define (gatherer n) (list (lambda all (cons n all)) (lambda (x . more) (list n x more))))
(define (apply f arguments) 'no-apply)
(define %partial-1-2 0)
(show (map (lambda (f) (f 2 3)) (gatherer 1)))
